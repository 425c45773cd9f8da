"""The rows of docs/limits.md that hold everywhere, apart from those of files."""

import sys

from kernforge import manifests, process
from kernforge.testing.git import Repository


def test_output_kept_from_a_command(limits, tmp_path):
    lines, width = limits("Output kept")
    script = f"print('first'); print(*range({lines - 2}), 'x' * {width + 1}, sep='\\n')"
    kept = process.run([sys.executable, "-c", script], tmp_path, 120, len).output.split("\n")
    assert (len(kept), kept[0], max(map(len, kept))) == (lines, "0", width)


def test_uncommitted_files_that_are_pinned(limits, project, monkeypatch):
    [most] = limits("Uncommitted files")
    Repository(project.root, monkeypatch).commit()
    for number in range(most + 1):
        project.write(f"{number}.c", "int a;")
    assert len(manifests.pin(project.root).artifacts) == most


def test_a_new_plugins_name(limits, project):
    [most] = limits("A new plugin's name")
    project.plugins = []
    assert f"up to {most}" in project.run("plugins", "new", "x" * (most + 1)).err
    assert project.run("plugins", "new", "x" * most).status == 0
