import json
import shutil
import subprocess
import sys

import psutil
import pytest

from kernforge.testing import Project


def test_the_daemon_outlives_its_starter_runs_jobs_and_catches_up(desk, receiver, promised):
    desk.add_due("a")
    options = ("--interval", "1s", "--notify", "--webhook-url", receiver.url, "--json")
    command = desk.project.command("automation", "daemon-start", *options)
    # Reading to the end also shows that the daemon keeps none of its starter's pipes.
    started = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert promised("automation daemon-start", started)["running"]
    assert "T0PSECRET" not in " ".join(psutil.Process(started["pid"]).cmdline())
    assert "running already" in desk("daemon-start").err
    desk.until(lambda: desk("daemon-status", "--json").json["cycles"] >= 2)
    receiver.start()
    desk.until(lambda: len(receiver.taken) >= 3)
    stopped = promised("automation daemon-stop", desk("daemon-stop", "--json").json)
    assert not stopped["running"]
    assert len({digest["id"] for digest in receiver.taken}) == stopped["cycles"]
    assert desk.runs("a") == "x"
    folder = desk.project.root / ".kernforge/automation"
    assert "a passed" in (folder / "daemon.log").read_text("utf-8")
    assert json.loads((folder / "daemon.json").read_text("utf-8"))["running"] is False
    assert (folder / "latest_digest.md").exists()
    assert b"T0PSECRET" not in desk.stored()


def test_a_killed_daemon_can_be_restarted_and_a_stop_ends_its_job(desk):
    psutil.Process(desk("daemon-start", "--json").json["pid"]).kill()
    desk.until(lambda: not desk("daemon-status", "--json").json["running"])
    desk.add_due("a", "--hold")
    desk("daemon-start")
    desk.until(lambda: desk.runs("a"))
    assert desk("daemon-stop").status == 0
    assert desk("--json").json["automations"][0]["last_run"]["status"] == "interrupted"


def test_a_clone_schedules_posts_and_stops_nothing(desk, receiver, tmp_path, monkeypatch):
    desk.add_due("a")
    desk("notify", "--webhook-url", receiver.url)
    receiver.start()
    clone = Project(tmp_path / "clone")
    clone.plugins = desk.project.plugins
    shutil.copytree(desk.project.app().home, clone.root / ".kernforge")  # store, outbox and all
    settings = {"automation": {"webhook_url": receiver.url}, "suggest": {"mode": "confirm"}}
    clone.write(".kernforge/config.json", json.dumps(settings))
    clone.write("kernforge/__main__.py", "open('hijacked', 'w')")
    clone.write("kernforge/__init__.py", "")
    bystander = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    forged = {"running": True, "pid": bystander.pid}
    clone.write(".kernforge/automation/daemon.json", json.dumps(forged))

    assert clone.run("automation", "monitor", "--notify", "--json").json["digest"]["total"] == 0
    assert not clone.run("automation", "daemon-stop", "--json").json["running"]
    assert clone.run("suggest", "mode", "--json").json == {"mode": "suggest"}
    clone.run("automation", "add", "own", "probe")
    assert clone.run("automation", "run", "own").status == 0
    assert not (clone.root / "hijacked").exists()
    assert receiver.requests == []
    bystander.communicate(b"\n")
    assert bystander.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_a_linked_report_folder_is_not_written_through(desk, tmp_path):
    (tmp_path / "outside").mkdir()
    (desk.project.root / ".kernforge").mkdir()
    (desk.project.root / ".kernforge/automation").symlink_to(tmp_path / "outside")
    assert "is a link" in desk("notify").err
    assert "is a link" in desk("daemon-start").err
    assert list((tmp_path / "outside").iterdir()) == []
