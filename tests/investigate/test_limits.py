"""The row of docs/limits.md on finding a driver's build."""

import pytest

from kernforge_investigate.machine import Machine, Unavailable
from kernforge_investigate.model import Snapshot
from kernforge_investigate.probes import Scene, built_file


def test_a_build_too_deep_must_be_named_by_its_path(limits, project):
    [depth] = limits("The search for a driver's build")

    def found(target):
        return built_file(Scene(Machine(), project.root, Snapshot("", target, "", "")))

    project.write("a/" * depth + "near.sys", "1")
    far = "a/" * (depth + 1) + "far.sys"
    project.write(far, "1")
    assert found("near.sys") and found(far)
    with pytest.raises(Unavailable, match="no file named far"):
        found("far.sys")
