"""The rows of docs/limits.md on a simulation's span and citations."""

import pytest

from kernforge.records import Evidence


@pytest.fixture(autouse=True)
def alone(project):
    project.plugins = ["simulate"]


def test_too_many_days(limits, project):
    [most] = limits("`simulate --days`")
    assert f"to {most}" in project.run("simulate", "tamper-surface", "--days", most + 1).err
    assert project.run("simulate", "tamper-surface", "--days", most).status == 0


def test_records_past_those_cited_are_counted(limits, project):
    [most] = limits("Records that a risk cites")
    facts = {"kind": "verification_failure", "category": "driver", "signal": "signing"}
    failures = (Evidence("x", subject=str(n), outcome="failed", **facts) for n in range(most + 1))
    project.app().storage.put(each.record() for each in failures)
    risk = project.run("simulate", "tamper-surface", "--json").json["findings"][0]
    assert (len(risk["records"]), risk["cited"]) == (most, most + 1)
