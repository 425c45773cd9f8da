"""The durability benchmark, smaller."""

import runpy
from pathlib import Path

BENCHMARK = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/evidence/durability.py"))


def test_eight_writers_lose_nothing(project):
    acknowledged, stored = BENCHMARK["concurrent"](project.root, 8, 10)
    assert len(acknowledged) == 80
    assert stored == acknowledged


def test_a_kill_loses_no_acknowledged_record(project):
    acknowledged, stored, _ = BENCHMARK["killed"](project.root, 6)
    assert len(acknowledged) >= 6
    assert acknowledged <= stored
