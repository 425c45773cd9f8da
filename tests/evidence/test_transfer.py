import contextlib
import json
import os
import sqlite3
import unicodedata

import pytest

from kernforge.records import Evidence
from kernforge_evidence import agentdb, transfer

OLD_EVIDENCE = {
    "id": "ev-20260301-101500-123456789",
    "session_id": "s1",
    "workspace": "C:\\src\\Guard",
    "created_at": "2026-03-01T19:15:00.123456789+09:00",
    "kind": "verification_artifact",
    "category": "driver",
    "subject": "build/guard.sys",
    "outcome": "failed",
    "severity": "critical",
    "confidence": "high",
    "signal_class": "signing",
    "risk_score": 88,
    "severity_reasons": ["unsigned"],
    "verification_summary": "서명 실패",
    "tags": None,
    "attributes": {"step": "signtool"},
}
OLD_MEMORY = {
    "id": "mem-20260301-101500-1",
    "workspace": "C:\\src\\Guard",
    "created_at": "2026-03-01T10:15:00Z",
    "request": "why does signing break",
    "reply": "the timestamp server was down",
    "summary": "",
    "importance": "high",
    "verification_categories": ["driver"],
    "verification_max_risk": 80,
    "files": ["driver/guard.inf"],
    "model": "some-model",
}
LEARNINGS = [
    {
        "id": None,
        "ts": "2026-03-11T23:15:16.000Z",
        "type": "gotcha",
        "insight": "bugcheck on unload",
    },
    {
        "id": "2",
        "ts": "2026-07-11T03:53:112191Z",
        "type": "pattern",
        "insight": "unload last",
        "visibility": "human_only",
    },
    {
        "id": "3",
        "ts": "2026-03-12 01:00:00",
        "type": "failure",
        "insight": "unload twice",
        "archived_at": "2026-04-01",
    },
]
TABLES = {
    "learnings": LEARNINGS,
    "recall_aliases": [{"term": "bsod", "alias": "bugcheck"}],
    "errors": [{"id": 1, "ts": "2026-03-11T23:15:16Z", "tool": "Bash", "error": "exit 14"}],
    "events": [{"id": 1}, {"id": 2}],
}


def imported(project, data, *options, encoding="utf-8"):
    project.write("old.json", json.dumps(data, ensure_ascii=False, indent=1).encode(encoding))
    return project.run("evidence", "import", "old.json", *options, "--json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_the_originals_evidence(project, encoding):
    assert imported(project, [OLD_EVIDENCE], encoding=encoding).json["evidence"] == 1
    query = "artifact:guard.sys signal:signing risk:>=88 서명"
    [record] = project.run("evidence", "search", query, "--json").json["records"]
    assert (record["id"], record["created_at"]) == (
        OLD_EVIDENCE["id"],
        "2026-03-01T10:15:00.123456Z",
    )
    assert record["attributes"] == {"step": "signtool", "original": OLD_EVIDENCE}


def test_the_originals_memory_and_a_second_import(project, found):
    imported(project, [OLD_MEMORY])
    project.run("memory", "confirm", OLD_MEMORY["id"])
    assert imported(project, [OLD_MEMORY]).json["already_here"] == 1
    query = "importance:high trust:confirmed artifact:guard.inf risk:>=80 timestamp"
    assert found("memory", "search", query, field="attributes") == [{"original": OLD_MEMORY}]


def test_decomposed_hangul_is_found(project, found):
    imported(
        project, [OLD_EVIDENCE | {"verification_summary": unicodedata.normalize("NFD", "서명")}]
    )
    assert found("evidence", "search", "서명", field="id") == [OLD_EVIDENCE["id"]]


def test_records_that_share_an_id_are_all_kept(project, found):
    imported(project, [OLD_EVIDENCE, OLD_EVIDENCE | {"verification_summary": "other"}])
    assert sorted(found("evidence")) == ["other", "서명 실패"]


def test_one_project_is_chosen_from_many(project, found):
    rows = [OLD_EVIDENCE | {"id": name, "workspace": name} for name in ("C:\\a", "C:\\b", "C:\\c")]
    assert "one of: C:\\a (1), C:\\b (1)" in imported(project, rows).err
    assert imported(project, rows, "--project", "c:/B/").json["left_out"] == {"other workspaces": 2}
    imported(project, [*rows, OLD_EVIDENCE | {"id": "here", "workspace": str(project.root)}])
    assert sorted(found("evidence", field="id")) == ["C:\\b", "here"]
    assert imported(project, rows, "--all").json["evidence"] == 2


@pytest.mark.parametrize(
    ("row", "named"),
    [
        (OLD_EVIDENCE | {"risk_score": "high"}, "record 2: expected a whole number"),
        (OLD_EVIDENCE | {"risk_score": 10**400}, "record 2: a risk is"),
        (OLD_EVIDENCE | {"created_at": "March"}, "record 2: 'March' is not a time"),
        ({"workspace": "C:\\src\\Guard"}, "neither evidence"),
        (7, "a list of objects"),
        (json.loads("[" * 99 + "]" * 99), "nested too deeply"),
    ],
)
def test_one_bad_row_imports_nothing(project, found, row, named):
    assert named in imported(project, [OLD_EVIDENCE, row]).err
    assert found("evidence") == []


@pytest.mark.parametrize("form", ["database", "snapshot"])
def test_agentdb(project, found, form):
    with contextlib.closing(sqlite3.connect(project.root / "database")) as database:
        database.execute("PRAGMA journal_mode=WAL")  # kept open, so the rows are only in the log
        for name, rows in TABLES.items():
            columns = list({key: None for row in rows for key in row})
            database.execute(f"CREATE TABLE {name} ({', '.join(columns)}, embedding)")
            marks = ", ".join("?" * len(columns))
            insert = f"INSERT INTO {name} VALUES ({marks}, x'00')"
            database.executemany(insert, [[row.get(key) for key in columns] for row in rows])
        database.commit()
        project.write("snapshot", json.dumps({"format": 1, "tables": TABLES}))
        first, second = (project.run("memory", "import", form, "--json").json for _ in range(2))
    assert (first["memory"], first["evidence"], first["left_out"]) == (4, 1, {"table events": 2})
    assert second["already_here"] == 5
    assert found("memory", "recall", "unload") == ["bugcheck on unload"]
    assert found("memory", "recall", "BSOD") == ["bugcheck on unload"]
    assert found("evidence", "search", "kind:agent_error -outcome:failed") == ["exit 14"]


def test_a_damaged_database_is_named(project):
    project.write("agent.db", b"SQLite format 3\0" + b"x" * 999)
    assert "cannot read" in project.run("memory", "import", "agent.db").err


@pytest.fixture
def export(project, store):
    odd = {"big": 2**70, "nested": [{"none": None}], "text": '한글 "\n\u2028'}
    store(Evidence("line\nbreak 🙂", outcome="failed", attributes=odd))
    imported(project, [OLD_EVIDENCE, OLD_MEMORY])
    project.run("memory", "learn", "gotcha", "a lesson")
    assert project.run("evidence", "export", "-o", "all.jsonl", "--json").json["records"] == 6
    (project.root / ".kernforge/store.duckdb").unlink()
    return (project.root / "all.jsonl").read_text()


@pytest.mark.parametrize(("encoding", "end"), [("ascii", "\n"), ("utf-16", "\r\n")])
def test_export_is_lossless(project, export, encoding, end):
    project.write("saved.jsonl", export.replace("\n", end).encode(encoding))
    assert project.run("evidence", "import", "saved.jsonl").status == 0
    assert project.run("evidence", "export", "-o", "-").out == export


def test_a_cut_or_edited_export_imports_nothing(project, export, found):
    lines = export.splitlines(keepends=True)
    for text, named in [
        ("".join(lines[:3]), "cut short"),
        (export[:-60], ":7: not valid JSON"),
        (export.replace('"collection": "memory"', '"collection": "hook_overrides"'), "neither"),
        (export.replace('"importance": "high"', '"importance": "huge"'), "importance"),
    ]:
        assert named in project.run("evidence", "import", project.write("bad.jsonl", text)).err
    assert found("evidence") == []


@pytest.mark.parametrize(
    ("start", "size", "cause"),
    [
        (agentdb.SQLITE_MARK, transfer.MAX_WHOLE_FILE, "larger than 256 MiB"),
        (b'{"format": "kernforge.records/1"}\n', transfer.MAX_LINE, "longer than 32 MiB"),
    ],
    ids=["database", "line"],
)
@pytest.mark.limit
def test_an_import_is_bounded(project, start, size, cause):
    os.truncate(project.write("large", start), len(start) + size + 1)
    assert cause in project.run("evidence", "import", "large").err


def test_a_newer_export_is_refused_as_such(project):
    project.write("new.jsonl", '{"format": "kernforge.records/10"}\n{"records": 0}\n')
    assert "newer Kernforge" in project.run("evidence", "import", "new.jsonl").err
