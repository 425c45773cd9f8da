"""The durability benchmark, smaller."""

import runpy
from pathlib import Path

BENCHMARK = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/evidence/durability.py"))


def test_concurrent_writers_lose_nothing(project):
    acknowledged, stored = BENCHMARK["concurrent"](project.root, 4, 5)
    assert len(acknowledged) == 20
    assert stored == acknowledged


def test_a_kill_loses_no_acknowledged_record(project):
    acknowledged, stored, _ = BENCHMARK["killed"](project.root, 4)
    assert len(acknowledged) >= 4
    assert acknowledged <= stored
