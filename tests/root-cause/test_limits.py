"""The figures of docs/limits.md that tests/end-to-end/test_limits.py does not try."""

import json
from itertools import product

from kernforge_root_cause.fulltext import Terms
from kernforge_root_cause.symptom import read_symptom


def test_what_is_read_of_a_symptom():
    assert len(read_symptom("".join(f"drv!Frame{n}\n" for n in range(201))).frames) == 200
    assert len(read_symptom("x" * 2001).text) == 2000
    assert len(read_symptom(("word " * 300 + "\n") * 20).prose) == 20_000
    words = ("".join(letters) for letters in product("qxz", repeat=5))
    assert len(Terms(" ".join(words)).weights) == 150


def test_too_many_causes_or_packs_are_refused(project):
    assert "1 to 100" in project.run("find-root-cause", "a hang", "--limit", "101").err
    for number in range(201):
        project.write(f"packs/{number}.json", "{}")
    assert "200" in project.run("root-cause-patterns", "validate", "--in", "packs").err


def test_matches_are_cut(project):
    pattern = {"project_types": ["any"], "symptoms": ["gizmo wobbles"]}
    project.write(
        "p.json", json.dumps({"patterns": [pattern | {"id": f"p{n}"} for n in range(11)]})
    )
    command = ("root-cause-patterns", "match", "gizmo wobbles", "--pattern-pack", "p.json")
    assert len(project.run(*command, "--json").json["matches"]) == 10
