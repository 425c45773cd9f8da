import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernforge import KernforgeError, paging
from kernforge.records import EVIDENCE, Evidence
from kernforge.storage import Query
from kernforge_evidence.query import parse

HOSTILE = "<img src=x onerror=alert(1)>\x1b[2J'; DROP TABLE records; --"


def day(number):
    return f"2026-01-{number:02}T00:00:00.000000Z"


@pytest.fixture
def three(store):
    store(
        Evidence(
            "a", "verification_failure", "driver", "signature", "failed", "critical", "signing", 90,
            ("Release",), ("build\\x64\\Guard.sys",), created_at=day(1),
        ),
        Evidence("b", "note", "driver", "two words", "passed", "low", risk=60, created_at=day(2)),
        Evidence("c", "note", "telemetry", "", "failed", "high", risk=59, created_at=day(3)),
    )  # fmt: skip


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "cba"),
        ("category:driver outcome:failed", "a"),
        ("KIND:Note", "cb"),
        ("severity:high,critical", "ca"),
        ("signal:signing tag:release", "a"),
        ("artifact:guard.sys", "a"),
        ("artifact:build\\x64\\guard.sys", "a"),
        ("artifact:uard.sys", ""),
        ('subject:"two words"', "b"),
        ("risk:>=60", "ba"),
        ("risk:>60", "a"),
        ("risk:60", "ba"),
        ("-category:telemetry -severity:low", "a"),
        ("since:2026-01-02", "cb"),
        ("since:2026-01-02T10:00+09:00", "c"),
        ("category:driver words", "b"),
        ("C:\\x guard.c:12 Pool::Free https://example.com", ""),
    ],
)
def test_filters(three, found, query, expected):
    assert "".join(found("evidence", "search", query)) == expected


@pytest.mark.parametrize(
    ("term", "advice"),
    [
        ("catgory:driver", "Did you mean category?"),
        ("zzz:1", "the filters are"),
        ("severity:hgih", "one of low, medium"),
        ("risk:>=high", "from 0 to 100"),
        ("risk:<=5", "from 0 to 100"),
        ("risk:>=101", "from 0 to 100"),
        ("risk:", "quote it"),
        ("-risk:5", "cannot be negated"),
        ("tag:", "no value"),
        ("since:yesterday", "write a date"),
        ("trust:confirmed", "memory search"),
        ('"open', "not closed"),
    ],
)
def test_a_bad_query_names_the_bad_term(project, term, advice):
    for command in ("search", "dashboard"):
        refused = project.run("evidence", command, "category:driver", term)
        assert refused.status == 2
        assert f"'{term}'" in refused.err and advice in refused.err


def test_a_misspelt_option_is_not_searched_for(project):
    assert "--limt" in project.run("evidence", "search", "x", "--limt", "5").err
    assert "Usage" in project.run("evidence", "search", "-h").out


@given(st.lists(st.sampled_from([*'":,-> =\\9', "risk", "since", "tag", "한", "\0"]), max_size=12))
def test_any_query_parses_or_is_refused(pieces):
    try:
        assert all(word.stem for word in parse("".join(pieces), EVIDENCE).words)
    except KernforgeError as error:
        assert "bad query term" in str(error)


@pytest.mark.parametrize(
    ("query", "best_first"),
    [
        ("pool leak", ["pool leak on unload", "leak of a pool block", "a leak"]),
        ("why is the driver leaking", ["drivers leaked", "the driver starts"]),
        ("verification failures", ["verify failed", "a failure"]),
        ("sign", ["cannot sign", "signing", "a new design"]),
        ('"pool leak"', ["pool leak"]),
        ("드라이버에서 서명이 실패했습니다", ["드라이버의 서명 실패", "서명을 갱신함"]),
        ("guard.sys가 누수를", ["guard.sys에서 메모리누수 발생", "누수"]),
        ("메모리누수", ["메모리 누수 발견", "누수"]),
        (unicodedata.normalize("NFD", "서명"), ["서명 실패"]),
    ],
)
def test_free_text_is_ranked(store, found, query, best_first):
    """The best match is the oldest, so that order by time would get it wrong."""
    texts = [*best_first, "nothing is the matter", "공급자 등록"]
    store(*(Evidence(text, created_at=day(number)) for number, text in enumerate(texts, 1)))
    assert found("evidence", "search", query) == best_first


def test_a_rare_word_is_not_crowded_out_and_nothing_is_capped(project, store, found):
    store(Evidence("bugcheck 0xD1", created_at=day(1)), *(Evidence("driver") for _ in range(4100)))
    listed = project.run("evidence", "search", "driver 0xd1", "--limit", "2", "--json").json
    assert (listed["records"][0]["summary"], listed["total"]) == ("bugcheck 0xD1", 4101)
    assert "Showing 20 of 4,101" in project.run("evidence").out
    assert len(found("evidence", "recent", "--limit", "0")) == 4101


def test_pages_cross_records_of_one_time(project, store, monkeypatch):
    monkeypatch.setattr(paging, "PAGE", 2)
    days = (1, 2, 2, 2, 2, 2, 3, 3)
    store(*(Evidence("", id=str(n), created_at=day(each)) for n, each in enumerate(days)))
    pages = paging.pages(project.app().storage, Query(EVIDENCE))
    assert "".join(record.id for page in pages for record in page) == "01234567"


def test_add_and_show(project, found):
    secret = "ghp_" + "a" * 36
    options = (
        "--kind",
        "Crash",
        "--category",
        "driver",
        "--outcome",
        "failed",
        "--severity",
        "high",
    )
    id = project.run("evidence", "add", f"{HOSTILE} {secret}", *options, "--json").json["id"]
    assert found("evidence", "search", "kind:crash risk:>=70 drop", field="id") == [id]
    shown = project.run("evidence", "show", id).out
    assert "DROP TABLE" in shown and "\x1b" not in shown and secret not in shown
    assert "no evidence 'ev-1'" in project.run("evidence", "show", "ev-1").err
    assert "empty" in project.run("evidence", "add", " ").err


def test_pruning_keeps_the_audit_trail(project, store, found):
    old = "2020-01-01T00:00:00.000000Z"
    store(
        Evidence("old", created_at=old),
        Evidence("audit", "hook_override", created_at=old),
        Evidence("new"),
    )
    assert (
        "Would delete 1" in project.run("evidence", "prune", "--older-than", "9", "--dry-run").out
    )
    assert len(found("evidence")) == 3
    project.run("evidence", "prune", "--older-than", "9")
    assert found("evidence") == ["new", "audit"]


def test_the_dashboard(project, three, store, page):
    def override(id, outcome, year):
        facts = {"id": id, "expires_at": f"{year}-01-01T00:00:00.000000Z", "reason": HOSTILE}
        return Evidence(
            "", "hook_override", subject=f"rule-{id}", outcome=outcome, attributes=facts
        )

    store(override("1", "added", 2999), override("2", "added", 2999), override("3", "added", 2001))
    store(override("2", "cleared", 2999))
    written = project.run("evidence", "dashboard", "--html", "category:driver", "--json").json
    page.goto(Path(written["path"]).as_uri())
    assert page.locator(".figures strong").all_inner_texts() == ["2", "1", "1", "1"]
    text = page.inner_text("main")
    assert "rule-1" in text and "<img src=x" in text and "telemetry" not in text
    assert page.locator("img").count() == 0


@pytest.mark.parametrize(
    ("typed", "meant"), [("FAIL", "failed"), ("ok", "passed"), ("fixed", "resolved")]
)
def test_an_outcome_that_policies_would_miss_is_refused(project, found, typed, meant):
    refused = project.run("evidence", "add", "unsigned", "--outcome", typed)
    assert (refused.status, f"write {meant}" in refused.err) == (2, True)
    for outcome in (meant, "bypassed"):
        project.run("evidence", "add", "unsigned", "--outcome", outcome)
    assert found("evidence", field="outcome") == ["bypassed", meant]
