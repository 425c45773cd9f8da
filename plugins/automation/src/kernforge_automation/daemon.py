"""Starts, asks about and stops a workspace's detached watcher.

The daemon is alive while its lock is held, and stops when a file asks it to. No process id is
trusted, so neither a reused one nor a forged `daemon.json` can get a stranger killed.
"""

from __future__ import annotations

import json
import subprocess
import time
from pathlib import Path

from attrs import evolve, frozen

from kernforge import KernforgeError, detached
from kernforge.app import App
from kernforge.files import read_text, write_atomic
from kernforge.serial import read_stored, to_data
from kernforge_automation import state, unattended
from kernforge_automation.model import FORMAT, CycleRequest, Daemon

_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.1


@frozen
class Order:
    """What the daemon is told, down a pipe: the address is in no file and no command line."""

    root: Path
    plugins: tuple[str, ...] | None
    overrides: tuple[str, ...]
    interval_seconds: int
    cycle: CycleRequest


def stop_file(app: App) -> Path:
    return state.private_folder(app) / "daemon.stop"


def status(app: App) -> Daemon:
    path = state.private_folder(app) / "daemon.json"
    if not path.exists():
        return Daemon(running=False)
    return evolve(read_stored(path, Daemon, FORMAT), running=_is_alive(app))


def save(app: App, daemon: Daemon) -> None:
    text = json.dumps(to_data(daemon), indent=2) + "\n"
    write_atomic(state.report_folder(app) / "daemon.json", text)
    write_atomic(state.private_folder(app) / "daemon.json", text, private=True)


def start(app: App, interval_seconds: int, cycle: CycleRequest) -> Daemon:
    if cycle.webhook_url:
        from kernforge_automation.webhook import redacted

        redacted(cycle.webhook_url)
    state.report_folder(app)
    with state.lock(app, "daemon-control", wait=-1):
        before = status(app)
        if before.running:
            raise KernforgeError(
                f"the daemon is running already, as process {before.pid}: "
                "`kernforge automation daemon-stop` ends it"
            )
        stop_file(app).unlink(missing_ok=True)
        errors = state.private_folder(app) / "daemon.err"
        plugins = unattended.chosen_plugins(app)
        order = Order(app.workspace.root, plugins, tuple(app.overrides), interval_seconds, cycle)
        child = _launch(app, order, errors)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while child.poll() is None and time.monotonic() < deadline:
            if (started := status(app)).started_at != before.started_at:
                return started
            time.sleep(_POLL_SECONDS)
        child.kill()
        why = read_text(errors).strip().rpartition("\n")[2] or "it gave no sign of life"
        raise KernforgeError(f"the daemon did not start: {why}")


def stop(app: App) -> Daemon:
    """A job that it is running is ended too, and recorded as interrupted."""
    if not (found := status(app)).running:
        return found
    with state.lock(app, "daemon-control", wait=-1):
        stop_file(app).touch()
        with state.lock(app, "daemon", wait=_PATIENCE_SECONDS) as ended:
            if not ended:
                raise KernforgeError(f"the daemon, process {found.pid}, has not stopped yet")
        return status(app)


def _is_alive(app: App) -> bool:
    # The short wait tells the daemon from someone else who is asking the same.
    with state.lock(app, "daemon", wait=2 * _POLL_SECONDS) as free:
        return not free


def _launch(app: App, order: Order, errors: Path) -> subprocess.Popen[bytes]:
    with errors.open("wb") as output:
        return detached.start(
            unattended.python("kernforge_automation.standing"),
            to_data(order),
            leave_job=True,
            cwd=app.home,  # on Windows, a process's folder cannot be renamed or deleted
            env=unattended.environment(app),
            stdout=output,
            stderr=output,
        )
