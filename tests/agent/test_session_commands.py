import json
import sys
import types
from pathlib import Path

import attrs
import pytest

from kernforge import hookimpl, manifests
from kernforge.contracts import Decision, Tool
from kernforge.testing.git import Repository
from kernforge_agent.runtime.jobs import Jobs
from kernforge_agent.runtime.records import Task
from kernforge_agent.runtime.session import Session
from kernforge_agent.sessions import replay


@pytest.fixture
def repository(project, monkeypatch):
    project.plugins = ["agent", "verify"]
    project.write("a.c", "int a;\n")
    made = Repository(project.root, monkeypatch)
    made.commit()
    return made


@pytest.fixture
def session(project, repository):
    made = Session.create(project.app())
    made.begin_turn("harden the IOCTL path", "test/model")
    return made


@pytest.fixture
def busy(project, session):
    session.set_tasks(
        [Task("t1", "Probe", "completed"), Task("t2", "Bound <b>len</b>"), Task("t3", "Test")]
    )
    project.write("a.c", "int a, b;\n")
    return session


def stored(project, name):
    return (project.root / ".kernforge" / name).read_text("utf-8")


def fail(session, command, text="error"):
    session.log("command_error", text, command=command)


def register(project, **hooks):
    module = types.ModuleType("neighbour")
    vars(module).update({name: hookimpl(function) for name, function in hooks.items()})
    project.register("neighbour", module)


def test_events(project, session):
    session.log("note", "한글 api_key=abcdef123456")
    (last,) = map(json.loads, project.run("session", "events", "tail", "1").out.splitlines())
    assert (last["session"], last["text"]) == (session.id, "한글 api_key=[redacted]")
    project.run("session", "events", "export")
    assert stored(project, "events/latest.jsonl") == stored(project, f"events/{session.id}.jsonl")
    assert len(stored(project, "events/latest.jsonl").splitlines()) == 2


def test_resume_names_the_session_that_a_command_acts_on(project, busy):
    Session.create(project.app()).begin_turn("later", "test/model")
    assert project.run("session", "tasks", "--json").json["tasks"] == []
    assert len(project.run("-resume", busy.id, "session", "tasks", "--json").json["tasks"]) == 3


def test_continuity_holds_only_what_still_fails(project, busy):
    fail(busy, "make a", "a.c: no rule")
    fail(busy, "make b")
    busy.log("command", "make b", command="make b", status=0)
    assert project.run("session", "continuity", "finish", "it").status == 0
    packet = json.loads(stored(project, "continuity/latest.json"))
    found = packet["situation"]
    assert (packet["format"], found["branch"], found["changed_files"]) == (1, "main", ["a.c"])
    assert [task["id"] for task in found["open_tasks"]] == ["t2", "t3"]
    assert [error["text"] for error in found["errors"]] == ["a.c: no rule"]
    assert packet["suggested_prompt"].startswith("Continue: finish it.")
    assert "Bound \\<b>len" in stored(project, "continuity/latest.md")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_a_report_does_not_follow_a_link(project, session, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (project.app().workspace.writable_state() / "continuity").symlink_to(tmp_path / "elsewhere")
    assert project.run("session", "continuity").status == 2
    assert not list((tmp_path / "elsewhere").iterdir())


def test_the_signature_ignores_line_numbers(project, session):
    def signature(text):
        fail(session, "make", text)
        return project.run("session", "recover", "--json").json["diagnosis"]["signature"]

    assert signature("a.c:3: C2065") == signature("a.c:41: C2065") != signature("a.c:3: C4700")


@pytest.mark.parametrize(
    ("command", "safe"),
    [
        ("git status --short", True),
        ("git diff --check", True),
        ("go test ./... -run TestX -count=1", True),
        ("ctest --test-dir build -C Debug", True),
        ("git diff --check --output=x", False),
        ("git -c core.pager=x status", False),
        ("go test -exec=tool ./...", False),
        ("go vet -vettool tool", False),
        ("go test ./... && make", False),
        ("git status > out", False),
        ("git status\nmake", False),
        ("pytest ../other", False),
        ("git push", False),
    ],
)
def test_what_may_be_replayed(project, command, safe):
    assert replay.is_safe(project.app(), command) == safe


def executed(project):
    result = project.run("session", "recover", "execute-safe", "--json")
    return result.status, [(each["kind"], each["status"]) for each in result.json["actions"]]


def test_execute_safe_stops_at_a_failure_and_passes_once_mended(project, session):
    fail(session, "mkdir made")
    fail(session, "git diff --check")
    project.write("a.c", "int a; \n")
    steps = [("shell", "failed"), ("shell", "manual"), ("verify", "skipped"), ("audit", "skipped")]
    assert executed(project) == (1, steps)
    project.write("a.c", "int a;\n")
    assert executed(project) == (0, [("shell", "passed"), ("shell", "manual"), ("audit", "passed")])
    assert not (project.root / "made").exists()


def test_execute_safe_obeys_trust_and_policies(project, session):
    fail(session, "pytest -q")
    assert "needs `kernforge trust`" in project.run("session", "recover", "execute-safe").out
    project.run("trust")
    register(project, kernforge_policies=lambda: [Decision("ask", "careful", "not unattended")])
    assert "careful: not unattended" in project.run("session", "recover", "execute-safe").out


def test_a_failed_verification_blocks_the_audit_until_one_passes(project, session):
    def verify_exits(status):
        step = {"label": "unit", "command": f"exit {status}"}
        project.write(".kernforge/verify.json", json.dumps({"steps": [step]}))

    project.run("trust")
    project.write("a.c", "int b;\n")
    verify_exits(1)
    project.run("verify")
    assert project.run("session", "audit").status == 1
    assert "unit" in json.loads(stored(project, "completion_audit/latest.json"))["blockers"][0]
    assert executed(project) == (1, [("verify", "failed"), ("audit", "skipped")])
    verify_exits(0)
    assert executed(project) == (0, [("verify", "passed"), ("audit", "passed")])
    assert project.run("session", "audit", "--json").json["warnings"] == []
    project.write("a.c", "int later;\n")
    assert "not verified: a.c" in project.run("session", "audit").out


def test_a_neighbours_gate_is_in_the_status_and_the_audit(project, session):
    request = attrs.make_class("Request", [])
    gate = {"status": "stale", "summary": "a.c changed since the review"}
    tool = Tool("review_gate", "The gate.", request, lambda app, _: gate, read_only=True)
    register(
        project,
        kernforge_tools=lambda: [tool],
        kernforge_agent_status=lambda: [("selection", "a.c:1-2")],
    )
    status = project.run("status", "--json").json
    assert (status["summary"]["gate"], status["session"]["selection"]) == ("stale", "a.c:1-2")
    assert "a.c changed since" in project.run("session", "audit", "--json").json["blockers"][0]


def test_jobs(project, session, promised):
    def jobs_json(*arguments):
        return project.run("session", "jobs", *arguments, "--json").json

    jobs = Jobs(session)
    code = "print('begun', flush=True); import time; time.sleep(600)"
    jobs.start([sys.executable, "-c", code], "long build", project.root, 600, "builds")
    try:
        while "begun" not in project.run("session", "jobs", "check", "latest").out:
            assert jobs.get("latest").status == "running"
        assert project.run("session", "audit").status == 1
        promised("session jobs check", jobs_json("check", "latest"))
        promised("session jobs bundle", jobs_json("bundle", "latest"))
    finally:
        ended = promised(
            "session jobs cancel-bundle", jobs_json("cancel-bundle", "latest", "superseded")
        )
    assert [(job["status"], job["reason"]) for job in ended["jobs"]] == [
        ("cancelled", "superseded")
    ]
    jobs.start([sys.executable, "-c", code], "another", project.root, 600, "others")
    assert "cancelled" in str(promised("session jobs cancel", jobs_json("cancel", "latest")))
    assert project.run("session", "jobs", "check", "job-9").status == 2


def test_the_dashboard_page(project, busy, page):
    path = Path(project.run("session", "dashboard", "--html", "--json").json["path"])
    assert path == project.root / ".kernforge/session_dashboard/latest.html"
    page.goto(path.as_uri())
    assert "Bound <b>len</b>" in page.inner_text("main")
    assert "session_dashboard/latest.html" in project.run("session", "events").out


def test_a_handoff_is_a_manifest_that_a_new_session_imports(project, busy):
    project.run("session", "handoff")
    path = project.root / ".kernforge/handoff/latest.json"
    manifest = manifests.read(path)
    assert (manifest.objective.goal, manifest.execution.entry_phase) == (
        "harden the IOCTL path",
        "t2",
    )
    assert manifests.drift(project.root, manifest) == []
    for heading in ("Suggested Prompt", "Changed Files", "Open Tasks"):
        assert f"## {heading}" in stored(project, "handoff/latest.md")
    project.write("a.c", "int other;\n")
    Session.create(project.app()).rename("fresh")
    imported = project.run("session", "handoff", "import", path, "--json").json
    assert [task["title"] for task in imported["added"]] == ["Bound <b>len</b>", "Test"]
    assert "a.c has changed" in imported["drift"]


RESULTS = {
    "r.json": '{"summary": "완료", "completed_tasks": ["T2", "t9"], "artifact_refs": "out/r.md"}',
    "r.txt": '```json\n{"Summary": "완료", "completedTasks": [{"id": "t2."}, "t9"],'
    ' "artifacts": ["out/r.md"]}\n```\n',
    "r.md": "# Result\n완료\n## Completed Tasks\n- [x] `t2`: Bound\n- t9\n- [ ] t3\n"
    "## Artifact refs\n* `out/r.md`\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp949"])
@pytest.mark.parametrize("name", RESULTS)
def test_importing_a_result(project, busy, name, encoding):
    project.write(name, RESULTS[name].replace("\n", "\r\n").encode(encoding))
    imported = project.run("session", "handoff", "import", name, "--json").json
    assert (imported["completed"], imported["unmatched"]) == (["t2"], ["t9"])
    assert (imported["result"]["summary"], imported["result"]["artifact_refs"]) == (
        "완료",
        ["out/r.md"],
    )
    busy.refresh()
    assert [task.status for task in busy.tasks] == ["completed", "completed", "pending"]
    assert all((project.root / file).is_file() for file in imported["files"])


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("{", "not valid JSON"),
        ("[1]", "must be an object"),
        ('{"name": "x"}', "holds no result"),
        ('{"schema": "kernel.handoff/v2"}', "kernel.handoff/v1"),
        (" " * (2 << 20), "larger than 1 MiB"),
    ],
    ids=range(5),
)
def test_a_bad_import_changes_nothing(project, busy, content, problem):
    project.write("r.json", content)
    result = project.run("session", "handoff", "import", "r.json")
    assert (result.status, problem in result.err) == (2, True)
    assert not (project.root / ".kernforge/handoff").exists()
