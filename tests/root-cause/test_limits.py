"""The figures of docs/limits.md that tests/end-to-end/test_limits.py does not try."""

import json
from itertools import product

from kernforge.testing.git import Repository
from kernforge_root_cause import history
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


def test_history_is_read_only_so_far(limits, project, monkeypatch):
    commits, files, regressed = limits("History")
    assert (commits, files, regressed) == (history.MAX_COMMITS, *[history.MAX_FILES] * 2)
    monkeypatch.setattr(history, "MAX_COMMITS", 1)
    repository = Repository(project.root, monkeypatch)

    def commit(factor, *names):
        for name in names:
            project.write(f"{name}.c", f"int {name}(int tariff)\n{{\nreturn {factor};\n}}\n")
        repository.commit()

    def with_history():
        result = project.run("find-root-cause", "tariff is wrong", "--limit", 99, "--json").json
        kinds = {c["function"]: [r["kind"] for r in c["reasons"]] for c in result["candidates"]}
        return [name for name in kinds if "history" in kinds[name]]

    names = [f"Rate{number}" for number in range(files + 1)]
    commit(1, *names)
    commit(2, names[0])
    commit(2, names[1])
    assert with_history() == [names[1]]
    commit(3, *names)
    assert len(with_history()) == files


def test_a_long_function_is_shown_in_part(limits, project, model_server, monkeypatch):
    [most] = limits("A root-cause shard")
    monkeypatch.setattr("kernforge_root_cause.workers.run._CONTEXT_TOKENS_A_LINE", 1)
    project.plugins = ["root-cause", "models"]
    model_server.default = {"hypotheses": []}
    filler = "    step();\n" * most
    project.write("a.c", f"void Kick(void) {{\n{filler}    party_members--;\n{filler}}}\n")
    project.run("find-root-cause", f"party members go wrong at a.c:{most + 2}")
    sent = model_server.requests[0].last
    assert "party_members--" in sent and most - 10 < sent.count("step();") < most
