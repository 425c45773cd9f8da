"""Where the guard keeps things.

This is on the path of every hook call, so it uses neither the core nor pathlib: importing either
would cost more than judging the command.
"""
# ruff: noqa: PTH103, PTH105, PTH108, PTH110, PTH111, PTH112, PTH113, PTH117, PTH118, PTH120
# ruff: noqa: PTH123

from __future__ import annotations

import json
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")

VERSION = 1
MAX_BYTES = 32 << 20
ACTIVE = "active.json"  # the context policy of the manifest that was resumed


def personal_folder() -> str:
    return os.path.realpath(os.environ.get("KERNFORGE_HOME") or os.path.expanduser("~/.kernforge"))


def personal_state(*names: str) -> str:
    """Approvals and sessions: an agent may neither read nor write here."""
    return os.path.join(personal_folder(), "guard", *names)


def project_state(root: str, name: str) -> str:
    """What `kernforge guard` commands record: a host's sandbox lets them write only here."""
    return os.path.join(root, ".kernforge", "guard", name)


def project_root(cwd: str, declared: str = "") -> str:
    """The workspace, as the core finds it. `declared` is where the host says that it started."""
    folder = declared if declared and within(cwd, declared) else cwd
    personal = {personal_folder(), os.path.realpath(os.path.expanduser("~/.kernforge"))}
    while os.path.isabs(folder):
        state = os.path.join(folder, ".kernforge")
        if os.path.exists(os.path.join(folder, ".git")) or (
            os.path.isdir(state) and os.path.realpath(state) not in personal
        ):
            return folder
        folder, name = os.path.split(folder.rstrip("/" + os.sep))
        if not name:
            break
    return declared or cwd


def within(path: str, folder: str) -> bool:
    path, folder = (os.path.normcase(os.path.normpath(each)) for each in (path, folder))
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def digest(*parts: str) -> str:
    import hashlib

    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def load(path: str) -> dict[str, Any]:
    """Empty if there is no such file."""
    try:
        data = json.loads(_read(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise _unusable(f"cannot read {path}: {error}") from None
    if not isinstance(data, dict) or data.get("version") != VERSION:
        from kernforge.serial import refuse_newer

        refuse_newer(data, VERSION, path, key="version")
        raise _unusable(f"{path} is damaged: delete it")
    del data["version"]
    return data


def _read(path: str) -> bytes:
    def attempt() -> bytes:
        with open(path, "rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size, MAX_BYTES) + 1)

    if len(content := _patiently(attempt)) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
    return content


def _patiently(attempt: Callable[[], T]) -> T:
    """Hooks run side by side, and Windows refuses a file to one while another replaces it."""
    for pause in (0.01, 0.05, 0.2, 0.5):
        try:
            return attempt()
        except PermissionError:
            time.sleep(pause)
    return attempt()


def _unusable(message: str) -> Exception:
    from kernforge import KernforgeError

    return KernforgeError(message)


def save(path: str, data: dict[str, Any]) -> None:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    scratch = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(json.dumps({"version": VERSION, **data}).encode())
        _patiently(lambda: os.replace(scratch, path))
    finally:
        remove(scratch)


def remove(path: str) -> None:
    try:  # noqa: SIM105 - contextlib is not imported yet
        os.unlink(path)
    except FileNotFoundError:
        pass


def remove_older(folder: str, cutoff: float) -> None:
    for entry in list(os.scandir(folder)) if os.path.isdir(folder) else ():
        try:
            if entry.stat().st_mtime < cutoff:
                os.unlink(entry.path)
        except OSError:
            continue  # another hook got there first


def may_have_settings(root: str) -> bool:
    """False if no `guard` setting can be set, which saves loading the core to find that out."""
    for folder in (os.path.join(root, ".kernforge"), personal_folder()):
        path = os.path.join(folder, "config.json")
        if os.path.isfile(path) and b'"guard"' in _read(path).replace(b"\0", b""):
            return True
    return any(name.startswith("KERNFORGE_GUARD_") for name in os.environ)
