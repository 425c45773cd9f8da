"""`.kernforge/analysis/latest`: a run replaces it whole, or not at all."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from collections.abc import Mapping
from pathlib import Path

from kernforge import KernforgeError
from kernforge.app import App

_RETRY_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0, 2.0)
_ABANDONED_SECONDS = 600


def latest(app: App) -> Path:
    """The folder of the last run, which may not exist."""
    folder = app.workspace.state / "analysis"
    path = folder / "latest"
    for each in (app.workspace.state, folder, path, path / "docs"):
        if each.is_symlink():
            raise KernforgeError(f"{each} is a link: remove it, so that state stays here")
    if not path.exists():
        # A run was killed between its two renames.
        for aside in sorted(folder.glob("replaced-*"))[-1:]:
            with contextlib.suppress(OSError):
                aside.rename(path)
            return latest(app) if path.exists() else path
    return path


def publish(app: App, files: Mapping[str, str]) -> None:
    app.workspace.writable_state()
    target = latest(app)
    unique = f"{time.time_ns()}-{os.getpid()}"
    staging = target.with_name(f"staging-{unique}")
    try:
        (staging / "docs").mkdir(parents=True)
        for name, content in files.items():
            (staging / name).write_bytes(content.encode("utf-8", "replace"))
        _swap(staging, target, target.with_name(f"replaced-{unique}"))
    except OSError as error:
        raise KernforgeError(f"cannot write {target}: {error.strerror}") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    _remove_abandoned(target.parent)


def _swap(staging: Path, target: Path, aside: Path) -> None:
    """Another run may be swapping too, and Windows refuses while a file inside is open."""
    for pause in (*_RETRY_PAUSES, None):
        try:
            if target.exists():
                shutil.rmtree(aside, ignore_errors=True)
                target.rename(aside)
            staging.rename(target)
            break
        except OSError:
            if pause is None:
                raise
            time.sleep(pause)
        finally:
            if aside.exists() and not target.exists():
                with contextlib.suppress(OSError):
                    aside.rename(target)
    shutil.rmtree(aside, ignore_errors=True)


def _remove_abandoned(folder: Path) -> None:
    for path in (*folder.glob("staging-*"), *folder.glob("replaced-*")):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(path)
