import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from kernforge.records import Evidence
from kernforge.times import stamp
from kernforge_evidence.remembered import Memory

POLICY = ".kernforge/memory-policy.json"


def ago(days):
    return stamp(datetime.now(UTC) - timedelta(days=days))


def memory(project, *arguments):
    return project.run("memory", *arguments, "--json").json


def unsigned(**fields):
    usual = {"category": "driver", "subject": "signature", "outcome": "failed", "signal": "signing"}
    return Evidence("not signed", **usual | fields)


def test_importance_and_trust(project, found):
    id = memory(project, "add", "keep the altitude", "--tag", "filter")["id"]
    for command, importance, trust in [
        ("promote", "high", "tentative"),
        ("promote", "high", "tentative"),
        ("confirm", "high", "confirmed"),
        ("demote", "medium", "confirmed"),
        ("tentative", "medium", "tentative"),
        ("demote", "low", "tentative"),
    ]:
        memory(project, command, id)
        query = f"importance:{importance} trust:{trust} tag:filter"
        assert found("memory", "search", query, field="id") == [id]
    memory(project, "forget", id)
    assert f"no memory '{id}'" in project.run("memory", "promote", id).err


def test_lessons_are_recalled_by_prose(project, found):
    memory(project, "learn", "gotcha", "Probe before locking pages", "crash 12", "--domain", "irql")
    memory(project, "learn", "failure", "서명 전에 카탈로그를 만든다")
    memory(project, "add", "a note about pages")
    prompt = 'fix: "why do we crash when pages are locked? ' + " ".join(f"w{n}" for n in range(99))
    assert found("memory", "recall", prompt) == ["Probe before locking pages"]
    assert found("memory", "recall", "카탈로그가") == ["서명 전에 카탈로그를 만든다"]
    assert len(found("memory", "recall", "pages", "--all")) == 2
    assert "crash 12" in project.run("memory", "recall", "irql").out


def test_learning_again_strengthens_even_in_a_race(project, found):
    def learn(text):
        return project.app().call_tool("memory_learn", {"text": text, "evidence": text[:2]})

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(learn, ["Flush first", "flush  first", "FLUSH FIRST"]))
    memory(project, "learn", "a newer lesson")
    assert found("memory", "recall", field="seen") == [3, 1]
    memory(project, "promote", "latest")
    assert found("memory", "recall", "--limit", "1") == ["a newer lesson"]


@pytest.mark.parametrize(
    ("words", "named"),
    [(["gotcah", "x"], "use failure"), (["gotcha"], "missing"), (list("abcd"), "in quotes")],
)
def test_a_bad_lesson_is_refused(project, words, named):
    refused = project.run("memory", "learn", *words)
    assert (refused.status, named in refused.err) == (2, True)


def test_tools_never_return_private_memories(project, store, found):
    store(Memory("mine", "gotcha", private=True), Memory("stale", "gotcha", archived=True))
    assert project.app().call_tool("memory_recall", {"everything": True})["total"] == 0
    assert project.app().call_tool("memory_search", {"query": "mine"})["total"] == 0
    assert found("memory", "search", "mine") == ["mine"]


def test_failures_become_one_memory_that_keeps_its_marks(project, store):
    first = unsigned(risk=85, severity="critical", artifacts=("out/guard.sys",))
    store(first, unsigned(outcome="passed"), unsigned(kind="simulation_finding", subject="lens"))
    query = "category:driver signal:signing severity:critical risk:>=80 artifact:guard.sys"
    [remembered] = memory(project, "search", query, "failure:signature")["records"]
    memory(project, "confirm", remembered["id"])
    store(second := unsigned(risk=10))
    for _ in range(2):
        [again] = memory(project)["records"]
        assert (again["seen"], again["risk"], again["trust"]) == (2, 85, "confirmed")
        assert again["evidence"] == [first.id, second.id]


def test_a_failure_dated_in_the_past_is_remembered_too(store, found):
    store(unsigned())
    assert len(found("memory")) == 1
    store(unsigned(subject="imported", created_at=ago(30)))
    assert found("memory", field="seen") == [1, 1]


def test_a_forgotten_failure_stays_forgotten(project, store, found):
    store(unsigned())
    memory(project, "forget", "latest")
    store(unsigned(subject="another"))
    assert found("memory") == ["another: not signed"]


@pytest.fixture
def aged(store):
    store(
        Memory("low", importance="low", created_at=ago(50)),
        Memory("medium", created_at=ago(100)),
        Memory("stale", created_at=ago(200)),
        Memory("seen lately", created_at=ago(300), last_seen=ago(1)),
        Memory("confirmed", trust="confirmed", created_at=ago(900)),
    )


@pytest.mark.parametrize(
    ("policy", "kept"),
    [
        ({}, {"low", "medium", "stale", "seen lately", "confirmed"}),
        ({"protect_recent": 0}, {"medium", "seen lately", "confirmed"}),
        ({"protect_recent": 2, "keep_days_confirmed": 365}, {"low", "medium", "seen lately"}),
        ({"protect_recent": 0, "keep_days_tentative": 60}, {"low", "seen lately", "confirmed"}),
        ({"protect_recent": 0, "workspace_max_records": 1}, {"seen lately"}),
    ],
)
def test_prune(project, aged, found, policy, kept):
    project.write(POLICY, json.dumps(policy).encode("utf-16"))
    assert memory(project, "prune", "--dry-run")["deleted"] == 5 - len(kept)
    assert len(found("memory")) == 5
    memory(project, "prune")
    assert set(found("memory")) == kept


def test_auto_prune_needs_trust_and_says_what_it_did(project, aged):
    project.write(POLICY, '{"auto_prune": true, "protect_recent": 0}')
    assert memory(project, "add", "one")["pruned"] == 0
    project.run("trust")
    assert "auto_prune deleted 2" in project.run("memory", "add", "two").out


@pytest.mark.parametrize("key", ['"keep_day_low": 0', '"max_records": -1', '"max_records": "9"'])
def test_a_bad_policy_deletes_nothing(project, aged, found, key):
    project.write(POLICY, f'{{"protect_recent": 0, {key}}}')
    assert key.split('"')[1] in project.run("memory", "prune").err
    assert len(found("memory")) == 5


def test_the_dashboard(project, store, page):
    store(unsigned(severity="high"), Memory("<b>bold</b>", "gotcha", trust="confirmed"))
    page.goto(Path(memory(project, "dashboard", "--html")["path"]).as_uri())
    assert page.locator(".figures strong").all_inner_texts() == ["2", "1", "1", "1"]
    assert "<b>bold</b>" in page.inner_text("main")


def test_two_checks_of_one_file_are_two_memories(store, found):
    store(unsigned(), unsigned(signal="symbols"))
    assert sorted(found("memory", field="signals")) == [["signing"], ["symbols"]]


def test_the_starter_policy_is_the_default_one(project, aged):
    project.plugins = ["evidence", "policy"]
    assert project.run("init", "memory-policy", "--json").json["next"].endswith("prune --dry-run")
    path = project.root / POLICY
    path.write_bytes(path.read_bytes().replace(b'"protect_recent": 12', b'"Protect_Recent": 0'))
    assert memory(project, "prune")["deleted"] == 2


def test_an_id_may_be_cut_short(project, store):
    store(Memory("one", id="mem-abc1"), Memory("two", id="mem-abd2"), Memory("three", id="mem-ab"))
    for typed, summary in (("MEM-ABC", "one"), ("abd", "two"), ("mem-ab", "three")):
        assert memory(project, "show", typed)["summary"] == summary
    assert "more than one memory" in project.run("memory", "forget", "a").err
    for typed in ("zz", ""):
        assert "there is no memory" in project.run("memory", "forget", typed).err


@pytest.mark.parametrize("group", ["evidence", "memory"])
@pytest.mark.limit
def test_labels_are_bounded(project, group):
    refused = project.run(group, "add", "x", "--tag", "a" * 100_000, "--tag", "b")
    assert "labels are longer than 100,000" in refused.err


@pytest.mark.limit
def test_recall_takes_a_whole_prompt_and_a_memory_cites_its_newest_evidence(project, store, found):
    store(*(unsigned() for _ in range(21)))
    memory(project, "learn", "the catalogue comes first")
    prompt = [*(f"w{number}" for number in range(100)), "catalogue"]
    assert found("memory", "recall", *prompt) == ["the catalogue comes first"]
    [cited] = found("memory", "search", "kind:observation", field="evidence")
    assert len(cited) == 20
