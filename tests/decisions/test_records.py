import json
import stat
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernforge.testing import Project
from kernforge.testing.git import Repository
from kernforge_decisions import index, reports

TYPED = "<script>alert('x')</script> & **굵게** 드라이버에서 잠금을 잡는다\n  `둘째` 줄 "
SECRET = "ghp_" + "a1" * 18


def options(count, recommended=(0,)):
    return [{"label": f"way {n}", "recommended": n in recommended} for n in range(count)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"options": options(1)}, "two to four options, not 1"),
        ({"options": options(5)}, "two to four options, not 5"),
        ({"options": options(2, ())}, "recommended, and none is"),
        ({"options": options(3, (0, 1))}, "recommended, not 2"),
        ({"recommended_option_id": "push"}, "recommended, not 2"),
        ({"options": [{"label": "A", "recommended": True}, {"label": "a "}]}, "same label"),
        ({"detector_confidence": 0.649}, "from 0.65 to 1"),
        ({"detector_confidence": 0}, "from 0.65 to 1"),
        ({"detector_confidence": float("nan")}, "from 0.65 to 1"),
        ({"selected_option_id": None}, "one explicit choice"),
        ({"custom_selection": "RCU"}, "not both"),
        ({"selected_option_id": "rcu"}, "no option 'rcu': use spin, push"),
        ({"selected_option_id": "spin"}, "both chosen and rejected"),
        ({"selected_option_id": None, "custom_selection": "RCU"}, "rejecting 'Push lock'"),
        ({"selection_reason_raw": " \u200b\n"}, "reason for the choice is missing"),
        ({"rejected_reasons": []}, "rejecting 'Spin lock' is missing"),
        ({"selection_reason_raw": "가" * 1366}, "4,098 bytes, and the limit is 4,096"),
        ({"problem": ""}, "problem is missing"),
        ({"reason": "x"}, "unknown field `reason`"),
        ({"tags": "one"}, "`tags`"),
        ({"id": "decision-x/../../y"}, "the id must be"),
    ],
)
def test_a_broken_rule_is_named(project, proposal, answer, listed, change, cause):
    done = project.run("decision", "record", "-", stdin=json.dumps(proposal | answer | change))
    assert (done.status, listed()) == (2, [])
    assert cause in done.err


@pytest.mark.parametrize("text", ["", "{", "[]", "[" * 100_000, '{"problem": "\\ud800"}'])
def test_bad_json_is_refused(project, text):
    assert project.run("decision", "record", "-", stdin=text).status == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
def test_text_comes_back_as_typed(project, proposal, answer, encoding):
    draft = json.dumps(proposal | answer | {"selection_reason_raw": TYPED}, ensure_ascii=False)
    project.run("decision", "record", project.write("d.json", draft.encode(encoding)))
    assert project.run("decision", "show", "latest", "--json").json["selection_reason_raw"] == TYPED
    assert TYPED.splitlines()[0] in project.run("decision", "show", "latest").out


@given(st.text())
def test_json_output_is_ascii_and_exact(capsys, text):
    reports.emit([text, "é\\xe9 😀 한"], "json", str)
    out = capsys.readouterr().out
    assert out.isascii() and json.loads(out) == [text, "é\\xe9 😀 한"]


def test_text_cannot_drive_the_terminal(project, record):
    record(problem="a\x1b[2Jb", selection_reason_raw="\x1b]0;title\x07", decision_kind="\x1b[1A")
    record(decision_kind="\x1b[1A")
    for command in (["list"], ["show", "latest"], ["history", "latest"], ["profile"]):
        assert "\x1b" not in project.run("decision", *command).out


def test_other_that_names_an_option_is_that_option(record):
    made = record(selected_option_id=None, custom_selection="PUSH lock")
    assert (made["selected_option_id"], made.get("custom_selection")) == ("push", None)


def test_secrets_reach_no_file(project, record, present, folder):
    made = record(selection_reason_raw=f"it needs {SECRET}", tags=[SECRET])
    project.run("decision", "correct", "latest", "--reject", f"1={SECRET}")
    present(problem=SECRET, options=[{"label": SECRET, "recommended": True}, {"label": "b"}])
    assert made["selection_reason_raw"] == "it needs [redacted]"
    assert made["redaction"] == {"redacted": True}
    assert not [path for path in folder.rglob("*.json") if b"a1a1a1" in path.read_bytes()]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes")
def test_only_the_owner_can_read_and_the_worktree_stays_clean(project, record, present, folder):
    folder.mkdir(0o755, parents=True)
    record()
    project.run("decision", "delete", "latest")
    project.run("decision", "profile", "--rebuild")
    present()
    assert {stat.S_IMODE(each.stat().st_mode) for each in (folder, *folder.rglob("*"))} == {
        0o600,
        0o700,
    }
    assert not list(project.root.iterdir())


def test_corrections_add_revisions_and_change_none(project, record, folder):
    first = record()
    run = lambda *more: project.run("decision", "correct", first["id"][9:15], *more)  # noqa: E731
    assert "needs a new reason" in run("--choose", "1").err
    assert "rejecting 'Push lock'" in run("--choose", "1", "--reason", "DPCs use it").err
    run("--choose", "spin lock", "--reason", "DPCs use it", "--reject", "push=not at DISPATCH")
    kept = (folder / "history" / first["id"] / "revision-000001.json").read_bytes()
    assert run("--tag", "irql", "--json").json["revision"] == 3
    assert run("--tag", "irql", "--json").json["revision"] == 3
    stale = run("--reason", "late", "--revision", "2")
    assert stale.status == 2 and "now at revision 3" in stale.err

    revisions = project.run("decision", "history", "latest", "--json").json["revisions"]
    assert [each["selected_option_id"] for each in revisions] == ["push", "spin", "spin"]
    assert revisions[0] == first == json.loads(kept)
    assert revisions[2]["summary_sentence"] == (
        'Chose "Spin lock" because DPCs use it. Rejected "Push lock" because not at DISPATCH.'
    )
    assert project.run("decision", "show", "latest", "--revision", "1", "--json").json == first
    assert "+ DPCs use it" in project.run("decision", "history", "latest").out


def test_deletion_is_soft(project, record, listed):
    name = record()["id"]
    assert project.run("decision", "delete", name, "--json").json["deleted_at"]
    assert (listed(), listed(command="export"), listed("--deleted")) == ([], [], [name])
    assert "restore" in project.run("decision", "correct", name, "--reason", "x").err
    restored = project.run("decision", "restore", name, "--json").json
    assert (restored["revision"], restored.get("deleted_at"), listed()) == (3, None, [name])


def test_search_and_filters(record, listed, elsewhere):
    reason = record(selection_reason_raw="드라이버의 queue stalls", tags=["Perf"])["id"]
    problem = record(problem="Which queue takes the IOCTLs?", decision_kind="queues")["id"]
    newest = record(selection_reason_raw="a queue too", domains=["net"])["id"]
    far = record(elsewhere("far"), problem="queueing")["id"]
    assert listed() == [newest, problem, reason]
    assert listed("QUEUES", command="search") == [problem, newest, reason]
    assert listed("드라이버에서", "stalling", command="search") == [reason]
    assert listed("queue", "unicorn", command="search") == []
    assert listed("queue", "--all", "--limit", "1", command="search") == [far]
    assert listed("--project", "FAR") == [far]
    assert listed("--tag", "perf") == [reason]
    assert listed("--kind", "queues") == [problem]
    assert listed("--domain", "net") == [newest]


def test_worktrees_share_a_project_and_clones_do_not(project, record, listed, monkeypatch):
    git = Repository(project.root, monkeypatch)
    git.commit()
    tree, clone = (Project(project.root.with_name(name)) for name in ("tree", "clone"))
    tree.plugins = clone.plugins = project.plugins
    git("worktree", "add", "-q", str(tree.root))
    git("clone", "-q", ".", str(clone.root))
    shared, own = record(tree), record(clone)
    assert listed() == listed(where=tree) == [shared["id"]]
    assert listed(where=clone) == [own["id"]]


@pytest.mark.parametrize(
    "content",
    [b"", b'{"id": "decision-bad", "rev', b"\0" * 300, b"[" * 100_000, b"{}", b"\xff\xfe"],
)
def test_a_damaged_record_is_named_and_the_others_open(project, record, folder, content):
    good = record()["id"]
    (folder / "records" / "decision-bad.json").write_bytes(content)
    for command in ("list", "export"):
        done = project.run("decision", command, "--json")
        assert [each["id"] for each in done.json["decisions"]] == [good]
        assert "decision-bad.json" in done.err
    assert "decision-bad.json" in project.run("decision", "show", "bad").err
    assert "decision-bad.json" in project.run("doctor").out


def test_the_index_never_outlives_a_record(project, record, folder, listed, monkeypatch):
    monkeypatch.setattr(index, "SETTLED_NS", -(10**12))
    kept, gone = record()["id"], record()["id"]
    assert listed("readers", command="search") == [gone, kept]
    (folder / "records" / f"{gone}.json").unlink()
    path = folder / "records" / f"{kept}.json"
    path.write_bytes(path.read_text("utf-8").replace("readers", "writers").encode("utf-16"))
    assert (listed("readers", command="search"), listed("writers", command="search")) == (
        [],
        [kept],
    )
    whole = (folder / index.FILE).read_bytes()
    for damage in (whole[:-9], whole[:-300] + bytes(300), whole.replace(b"writers", b"waiters")):
        (folder / index.FILE).write_bytes(damage)
        assert listed("writers", command="search") == [kept]


def test_a_newer_format_is_refused_untouched(project, record, folder):
    made = record()
    path = folder / "records" / f"{made['id']}.json"
    path.write_text(newer := json.dumps(made | {"schema_version": 2, "mood": 1}), "utf-8")
    assert "a newer Kernforge" in project.run("decision", "delete", made["id"]).err
    assert path.read_text("utf-8") == newer


WRITER = """
import itertools, sys
from pathlib import Path
from kernforge.app import App
from kernforge.errors import ConflictError
from kernforge.plugins import Plugins
from kernforge_decisions import records
from kernforge_decisions.requests import Answer

root, name, label = sys.argv[1:]
app = App(Path(root), Plugins(["decisions"]))
for count in itertools.count():
    try:
        seen = records.get(app, name)
        reason = f"{label} {count} after {seen.revision}"
        saved = records.correct(app, name, Answer(reason=reason), seen.revision)
    except ConflictError:
        continue
    print(saved.revision, reason, flush=True)
"""


def test_racing_and_killed_writers_lose_nothing_acknowledged(project, record):
    name, acknowledged = record()["id"], []
    for round_ in range(3):
        commands = [
            [sys.executable, "-c", WRITER, project.root, name, f"{w}{round_}"] for w in "ab"
        ]
        writers = [subprocess.Popen(c, stdout=subprocess.PIPE, encoding="utf-8") for c in commands]
        for writer in writers:
            acknowledged += [writer.stdout.readline() for _ in range(5 + round_)]
            writer.kill()
            acknowledged += writer.communicate()[0].splitlines(keepends=True)
    history = project.run("decision", "history", name, "--json").json
    stored = [
        f"{each['revision']} {each['selection_reason_raw']}\n" for each in history["revisions"]
    ]
    assert {line for line in acknowledged if line.endswith("\n")} <= set(stored)
    assert len(stored) > 36 and not history["damaged"]
    for revision, line in enumerate(stored[1:], 2):
        assert line.startswith(f"{revision} ") and line.endswith(f" after {revision - 1}\n")


def test_restore_latest_undoes_the_last_deletion(project, record, listed):
    oldest, middle, newest = (record()["id"] for _ in range(3))
    assert "no deleted decision" in project.run("decision", "restore", "latest").err
    assert "is not deleted" in project.run("decision", "restore", middle).err
    project.run("decision", "delete", "latest")
    project.run("decision", "delete", oldest)
    assert project.run("decision", "restore", "latest", "--json").json["id"] == oldest
    assert project.run("decision", "restore", "latest", "--json").json["id"] == newest
    assert listed() == [newest, middle, oldest]


def test_history_marks_every_line_and_a_secret_is_mentioned_only_while_there(project, record):
    record(selection_reason_raw="first\npassword=hunter2abcdef")
    assert "secret" in project.run("decision", "correct", "latest", "--tag", "a").out
    assert "secret" not in project.run("decision", "correct", "latest", "--reason", "new").out
    shown = project.run("decision", "history", "latest").out
    assert "     - first\n     - password=[redacted]\n     + new\n" in shown
