import shutil
from pathlib import Path

import pytest

from kernforge.testing.git import Repository

# One finding each: `Twice` a high one on line 5, `Leak` a medium one on line 9.
DRIVER = """\
#include <ntddk.h>
void Twice(PVOID block)
{
    ExFreePool(block);
    ExFreePool(block);
}
int Leak(int early)
{
    PVOID block = ExAllocatePool2(POOL_FLAG_NON_PAGED, 8, 1);
    if (block == NULL)
        return 1;
    if (early == 4096)
        return 2;
    ExFreePool(block);
    return 0;
}
"""


class Driver:
    """A workspace with `driver.c`, and the scanner as its only feature."""

    text = DRIVER

    def __init__(self, project):
        self.project = project
        self.run = project.run
        project.plugins = ["scan"]
        self.path = project.write("driver.c", DRIVER)

    def edit(self, old, new):
        text = self.path.read_text()
        assert old in text
        self.project.write("driver.c", text.replace(old, new, 1))

    def fix_twice(self):
        self.edit("    ExFreePool(block);\n    ExFreePool", "    ExFreePool")

    def double_free(self, name):
        """The text of one more function with a finding."""
        return f"void {name}(PVOID p)\n{{\n    ExFreePool(p);\n    ExFreePool(p);\n}}\n"

    def scan(self, *arguments):
        """Findings by function."""
        return self._by_function(self.run("scan", "--json", *arguments))

    def listed(self, *arguments):
        return self._by_function(self.run("source-scan", "list", "--json", *arguments))

    def show(self, id):
        return self.run("source-scan", "show", id, "--json").json

    def judge(self, id, verdict, reason="the caller rules it out"):
        done = self.run("source-scan", "revalidate", id, "--verdict", verdict, "--reason", reason)
        assert done.status == 0, done.err

    @staticmethod
    def _by_function(outcome):
        return {finding["function"]: finding for finding in outcome.json["findings"]}


@pytest.fixture
def driver(project):
    return Driver(project)


@pytest.fixture
def git(project, monkeypatch):
    return Repository(project.root, monkeypatch)


@pytest.fixture
def example(project):
    """A workspace with the example driver where a checkout has it."""
    project.plugins = ["scan"]
    folder = "examples/sensorhub"
    shutil.copytree(Path(__file__).parents[2] / folder, project.root / folder)
    return project
