import json
import re
import shutil
from pathlib import Path

import pytest

from kernforge.testing import Project, require_program

DRIVERS = Path(__file__).parent / "drivers"
EXAMPLE = Path(__file__).parents[2] / "examples" / "sensorhub"
MAX_CONTINUATIONS = 10


class Bench:
    """A workspace with some of the test drivers in it."""

    def __init__(self, project: Project) -> None:
        self.project, self.root, self.run = project, project.root, project.run

    def add(self, name: str) -> None:
        shutil.copy(DRIVERS / name, self.root)

    def add_example(self) -> None:
        shutil.copytree(EXAMPLE, self.root, dirs_exist_ok=True)

    def json(self, *arguments: str):
        outcome = self.run(*arguments, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    def fuzz(self, *arguments: str, seconds: int = 2):
        return self.json("fuzz-func", *arguments, "--native", "--seconds", str(seconds))

    def hunt(self, *arguments: str, until):
        """The search is random and machines differ in speed, so go on until it has a result."""
        run = self.fuzz(*arguments)
        for _ in range(MAX_CONTINUATIONS):
            if until(run):
                break
            run = self.json("fuzz-func", "continue", run["id"], "--seconds", "6")
        return run

    def hunt_marked(self, name: str, function: str):
        """Add a driver, and fuzz it until each of its `BUG` lines has crashed."""
        self.add(name)
        wanted = self.marked(name)
        return self.hunt(
            function, "--no-source-scan", until=lambda run: self.plausible(run) >= wanted
        )

    def marked(self, name: str) -> set[tuple[str, int]]:
        """The classes and lines of a driver's `BUG class` comments."""
        lines = (self.root / name).read_text().splitlines()
        found = ((re.search(r"// BUG ([\w-]+)", line), n) for n, line in enumerate(lines, 1))
        return {(mark[1], number) for mark, number in found if mark}

    @staticmethod
    def plausible(run) -> set[tuple[str, int]]:
        crashes = run["native"]["crashes"]
        return {(c["class"], c["line"]) for c in crashes if c["feasibility"] == "target_plausible"}


@pytest.fixture
def bench(project) -> Bench:
    project.plugins = ["fuzz"]
    return Bench(project)


@pytest.fixture(scope="session")
def shim_cache(tmp_path_factory) -> Path:
    return tmp_path_factory.mktemp("shim")


@pytest.fixture
def native(bench, shim_cache) -> Bench:
    """The same, with clang, and the shim compiled once for all tests."""
    require_program("clang")
    home = bench.project.app().home
    home.mkdir(exist_ok=True)
    (home / "shim").symlink_to(shim_cache)
    return bench
