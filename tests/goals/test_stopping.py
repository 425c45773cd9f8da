"""Budgets, kills and rollbacks."""

import contextlib
import subprocess
import threading
import time
import types

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernforge import KernforgeError, hookimpl, process
from kernforge.chat import Usage
from kernforge.contracts import Verifier
from kernforge_goals import goals
from kernforge_goals.changes import without_edit
from kernforge_goals.requests import Limits, NewGoal
from kernforge_goals.watching import Watcher
from kernforge_models.testing import Answer, call

GOAL = ("goal", "change the numbers")
ROLLBACK = (*GOAL, "--rollback-on-regression", "--max-iterations", "1")
SLEEPER = "import os, time\nopen('.kernforge/pid', 'w').write(str(os.getpid()))\ntime.sleep(600)"


@pytest.mark.limit
def test_the_iteration_limit_holds_across_resumes_until_it_is_raised(studio):
    studio.slices = ["First", "Second"]
    studio.will(studio.edit("one", "1"))
    done = studio.run(*GOAL, "--max-iterations", "1")
    assert (done.status, done.json["reason"]) == (1, "its limit of 1 iteration is reached")
    requests = len(studio.server.requests)
    assert studio.run("goal").json["status"] == "stopped"
    assert len(studio.server.requests) == requests
    studio.will(studio.edit("two", "2"))
    assert studio.run(*done.json["next"].split()[1:]).json["status"] == "complete"


@pytest.mark.parametrize(("budget", "requests"), [(100, 1), (240, 2), (360, 3)])
@pytest.mark.limit
def test_no_request_starts_once_the_tokens_are_spent(studio, budget, requests):
    studio.will(studio.edit("one", "1"))
    goal = studio.run(*GOAL, "--token-budget", budget).json
    assert goal["reason"] == f"its budget of {budget} tokens is spent"
    assert studio.run("goal").json["status"] == "stopped"
    assert len(studio.server.requests) == requests
    assert studio.run("goal", "--token-budget", "0").json["status"] == "complete"


@pytest.mark.parametrize(("consent", "reviews"), [("ask", 0), ("always", 1)])
def test_model_reviews_need_consent_and_spend_the_same_budget(studio, consent, reviews):
    studio.project.plugins += ["review"]
    studio.will(studio.edit("one", "1"))
    settings = [f"model_review_consent={consent}", "auto_before_write=false"]
    options = [word for each in settings for word in ("--set", f"review.{each}")]
    goal = studio.run(*options, *GOAL, "--token-budget", "480").json
    assert (len(studio.asked["review"]), len(studio.server.requests)) == (reviews, 4)
    assert goal["status"] == ("stopped" if reviews else "complete")


def test_tokens_are_estimated_if_the_server_reports_none(studio):
    studio.work += [Answer(calls=(("list_files", {}),), usage=Usage(0, 0))] * 50
    assert studio.run(*GOAL, "--token-budget", "1000").json["status"] == "stopped"
    assert len(studio.asked["work"]) < 6


@pytest.fixture
def clock(monkeypatch):
    """`clock()` uses up an hour of the goal's time."""
    lost = []
    late = types.SimpleNamespace(monotonic=lambda: time.monotonic() + sum(lost))
    monkeypatch.setattr("kernforge_goals.meter.time", late)
    return lambda: lost.append(3600)


@pytest.mark.limit
def test_time_runs_out_while_the_model_is_silent(studio, clock):
    studio.work += [lambda request: clock() or Answer("Too late.", delay=600)]
    goal = studio.run(*GOAL, "--time-budget", "1h").json
    assert (goal["status"], goal["reason"]) == ("stopped", "its time budget of 1h is spent")
    assert studio.run("goal").json["status"] == "stopped"
    assert len(studio.asked["work"]) == 1


@pytest.mark.parametrize("place", ["command", "job", "verification"])
def test_time_runs_out_in_a_program_which_is_then_ended(studio, clock, place):
    sleep, pid = studio.python(SLEEPER), studio.project.root / ".kernforge" / "pid"
    command = sleep.calls[0][1]["command"]
    finished = threading.Event()

    class Slow:
        @hookimpl
        def kernforge_verifiers(self, app):
            line = [studio.project.command()[0], ".kernforge/step.py"]
            return [Verifier("slow", run=lambda: process.run(line, app.workspace.root, 600, print))]

    def spend_the_time():
        while not finished.wait(0.05):
            if pid.exists() and pid.read_text("utf-8"):
                clock()
                break

    if place == "verification":
        studio.project.register("slow", Slow())
        studio.will(studio.edit("one", "1"))
    else:
        studio.will(call("run_shell", command=command, background=place == "job"))
        studio.work[-1] = Answer("Too late.", delay=600)
    threading.Thread(target=spend_the_time, daemon=True).start()
    goal = studio.run(*GOAL, "--time-budget", "1h").json
    finished.set()
    assert goal["status"] == "stopped"
    number = int(pid.read_text("utf-8"))
    assert not psutil.pid_exists(number) or psutil.Process(number).status() == "zombie"


@pytest.mark.limit
def test_escape_interrupts_and_a_second_run_is_refused_meanwhile(studio):
    watcher, seen = Watcher(), []

    def escape(request):
        other = studio.project.app()
        seen.append(other.call_tool("goal_status", {})["status"])
        with pytest.raises(KernforgeError, match="another process"):
            goals.resume(other, "", Limits(), Watcher())
        watcher.cancel.set()
        return Answer("Too late.", delay=600)

    studio.work += [escape]
    goal = goals.start(studio.project.app(), NewGoal(GOAL[1]), Limits(), watcher)
    assert (seen, goal.status) == (["running"], "interrupted")


def test_a_killed_goal_resumes_and_its_rollback_keeps_what_the_user_did_meanwhile(studio):
    studio.project.write("generated.cfg", "old\n")
    waiting = threading.Event()
    studio.work += [
        studio.edit("one", "BROKEN"),
        studio.python("open('generated.cfg', 'w').write('new')"),
        lambda request: waiting.set() or Answer("Too late.", delay=600),
    ]
    # The other process lacks the studio's verification step, so it only takes the baseline.
    with subprocess.Popen(studio.project.command(*GOAL, "--rollback-on-regression")) as first:
        assert waiting.wait(240)
        # On Windows, a virtual environment's python is only a launcher.
        children = psutil.Process(first.pid).children(recursive=True)
        first.kill()
        for each in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        psutil.wait_procs(children, timeout=30)
    killed = studio.run("goal", "status").json
    assert (killed["status"], killed["tokens"]) == ("interrupted", 360)

    studio.change("app.cfg", "five", "my five")
    studio.project.write("generated.cfg", "mine")
    studio.will()
    studio.will(studio.edit("one", "1"))
    done = studio.run("goal")
    assert (done.json["reason"], "Iteration 1 (resumed)" in done.err) == ("", True)
    assert "was interrupted" in studio.asked["work"][3].last
    assert (done.json["status"], len(studio.asked["plan"])) == ("complete", 1)
    assert done.json["iterations"][0]["kept"] == ["generated.cfg"]
    assert studio.read("app.cfg") == "1\ntwo\nthree\nfour\nmy five\n"
    assert studio.read("generated.cfg") == "mine"


def test_a_rollback_takes_back_only_the_goals_changes(studio):
    write = studio.project.write
    for name in ("staged.cfg", "other.cfg", "doomed.cfg"):
        write(name, "committed\n")
    studio.commit()
    write("staged.cfg", "staged\n")
    studio.git("add", "staged.cfg")
    write("staged.cfg", "staged, then edited\n")
    write("untracked.cfg", "notes\r\n")
    studio.change("app.cfg", "three", "my three")

    def user_goes_on_working(request):
        studio.change("app.cfg", "five", "my five")
        write("other.cfg", "edited meanwhile\n")
        write("fresh.cfg", "made meanwhile\n")
        return call("write_file", path="goal.cfg", content="the goal's")

    vandal = "import os\nos.remove('doomed.cfg')\nos.remove('untracked.cfg')\n"
    vandal += "open('staged.cfg', 'w').write('x')\nopen('junk.cfg', 'w').write('x')"
    studio.will(studio.edit("one", "BROKEN"), studio.python(vandal), user_goes_on_working)
    goal = studio.run(*ROLLBACK).json
    files = {path.name: path.read_bytes() for path in studio.project.root.glob("*.cfg")}
    assert files == {
        "app.cfg": b"one\ntwo\nmy three\nfour\nmy five\n",
        "doomed.cfg": b"committed\n",
        "fresh.cfg": b"made meanwhile\n",
        "other.cfg": b"edited meanwhile\n",
        "staged.cfg": b"staged, then edited\n",
        "untracked.cfg": b"notes\r\n",
    }
    assert studio.git("show", ":staged.cfg") == "staged\n"
    assert (goal["iterations"][0]["kept"], goal["changed_files"]) == ([], [])


def test_a_line_that_the_user_has_edited_since_is_not_rolled_back(studio):
    studio.work += [
        studio.edit("one", "BROKEN"),
        lambda request: studio.change("app.cfg", "BROKEN", "BROKEN, mine") or "That is all.",
    ]
    assert studio.run(*ROLLBACK).json["iterations"][0]["kept"] == ["app.cfg"]
    assert studio.read("app.cfg").startswith("BROKEN, mine\n")


def test_a_step_that_failed_before_the_goal_is_no_regression(studio):
    studio.change("app.cfg", "five", "BROKEN")
    studio.will(studio.edit("one", "1"))
    assert studio.results(studio.run(*ROLLBACK).json)["verify"] == "failed"
    assert studio.read("app.cfg").startswith("1\n")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 7), st.integers(0, 7), st.integers(0, 2), st.integers(0, 2))
def test_undoing_an_edit_keeps_a_later_one_or_refuses(ours, theirs, our_lines, their_lines):
    def text(edits):
        return b"".join(edits.get(line, b"%d\r\n" % line) for line in range(8))

    goal, user = {ours: b"goal\r\n" * our_lines}, {theirs: b"user\r\n" * their_lines}
    try:
        undone = without_edit(text(goal | user), text({}), text(goal))
    except KernforgeError:
        assert abs(ours - theirs) <= 1
    else:
        assert undone == text(user) or (ours == theirs and not our_lines + their_lines)
