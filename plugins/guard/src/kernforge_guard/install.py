"""Puts the guard into a host's settings, takes it out again, and says how it stands."""

from __future__ import annotations

import contextlib
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.confine import inside
from kernforge.files import read_text
from kernforge_guard import hosts, skills, state, wiring
from kernforge_guard.hostfile import HostFile

HOSTS = tuple(hosts.EVENTS)
_FILES = {"claude": "settings.json", "codex": "hooks.json", "gemini": "settings.json"}
_MOVED_BY = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}
_LEFT = "Left as it is, since you wrote or edited it"
_AFTER_INSTALLING = {
    "claude": "Start a new Claude Code session.",
    "codex": "Codex skips a new hook until you trust it: start Codex and open /hooks.",
    "gemini": "Start a new Gemini CLI session.",
}


@frozen
class Installation:
    """`working` means that the hook was just started, and stopped and allowed what it should."""

    host: str
    path: Path
    status: Literal["working", "broken", "absent"]
    problem: str = ""
    skills: int = 0
    roles: int = 0
    notes: tuple[str, ...] = ()
    next: str = ""


@frozen
class Target:
    host: str
    base: Path
    folder: Path
    project: bool

    @classmethod
    def of(cls, app: App, host: str, *, project: bool) -> Target:
        if project:
            return cls(host, app.workspace.root, app.workspace.root / f".{host}", True)
        base = Path((host == "gemini" and os.environ.get("GEMINI_CLI_HOME")) or Path.home())
        moved = os.environ.get(_MOVED_BY.get(host, ""))
        return cls(host, base, Path(moved) if moved else base / f".{host}", False)

    @property
    def settings(self) -> Path:
        local = self.project and self.host == "claude"
        return self._real(self.folder / ("settings.local.json" if local else _FILES[self.host]))

    @property
    def memo(self) -> str:
        """Where the hooks' text from before installing is kept."""
        return state.personal_state("installs", state.digest(str(self.settings)))

    def files(self, *, product: bool = True) -> dict[Path, str]:
        wanted = skills.files(self.host, self.base, self.folder, product=product)
        return {self._real(path): text for path, text in wanted.items()}

    def command(self, verb: str) -> str:
        return f"kernforge guard {verb} {self.host}{' --project' * self.project}"

    def _real(self, path: Path) -> Path:
        """Your own links are followed, and a cloned repository's only within it."""
        return inside(str(path), [self.base]) if self.project else path.resolve()


def install(target: Target, skill_set: str) -> Installation:
    file = HostFile(target.settings)
    hooks = file.data.get("hooks") or {}
    wanted = {} if skill_set == "none" else target.files(product=skill_set == "all")
    if (merged := wiring.merged(hooks, target.host)) != hooks:
        if wiring.without_ours(hooks) == hooks:
            state.save(target.memo, {"existed": file.path.exists(), "hooks": file.hooks_text()})
        file.write(file.with_hooks(file.laid_out(merged)))
    elif not file.is_plain_utf8():
        file.write(file.text)
    notes = [f"{_LEFT}: {path}" for path in skills.place(wanted)]
    if target.project and target.host != "claude":
        notes.append("The file names a program on this machine, so keep it out of git.")
    result = status(target)
    return evolve(result, notes=(*notes, _AFTER_INSTALLING[target.host]))


def uninstall(app: App, target: Target) -> Installation:
    file, memo = HostFile(target.settings), state.load(target.memo)
    hooks = file.data.get("hooks") or {}
    if (others := wiring.without_ours(hooks)) != hooks:
        before = memo.get("hooks")
        if before is None or _in_use(file.parse(before) or {}) != _in_use(others):
            before = file.laid_out(others) if others else None
        text = file.with_hooks(before)
        if text.strip() == "{}" and not memo.get("existed", True):
            _remove([file.path], target)
        else:
            file.write(text)
    state.remove(target.memo)
    ours = [path for path in target.files() if skills.is_ours(path)]
    shared = _needed_by_others(app, target)
    _remove((path for path in ours if path not in shared), target)
    edited = (path for path in target.files() if path.exists() and path not in ours)
    notes, step = [f"{_LEFT}: {path}" for path in edited], target.command("install")
    if _is_wired(other := Target.of(app, target.host, project=not target.project)):
        notes.append(f"It is still installed in {other.settings}")
        step = other.command("uninstall")
    return Installation(target.host, file.path, "absent", notes=tuple(notes), next=step)


def status(target: Target) -> Installation:
    result = Installation(target.host, target.settings, "absent", next=target.command("install"))
    file = HostFile(target.settings)
    hooks = file.data.get("hooks") or {}
    if wiring.without_ours(hooks) == hooks:
        return result
    problem = _ignored(file, target.host) or _switched_off(file)
    if not problem and wiring.merged(hooks, target.host) != hooks:
        problem = "its entries were edited, or belong to another installation of Kernforge"
    problem = problem or wiring.round_trip(target.host)
    present = [path for path in target.files() if path.exists()]
    return evolve(
        result,
        status="broken" if problem else "working",
        problem=problem,
        skills=sum(path.name == "SKILL.md" for path in present),
        roles=sum(path.stem.startswith(skills.PREFIX) for path in present),
        notes=(_AFTER_INSTALLING["codex"],) if target.host == "codex" else (),
        next=result.next if problem else "kernforge guard skills",
    )


def _in_use(hooks: wiring.Hooks) -> wiring.Hooks:
    return {event: groups for event, groups in hooks.items() if groups != []}


def _ignored(file: HostFile, host: str) -> str:
    """A host carries on without hooks when it cannot parse their file."""
    if host != "gemini" and file.has_comments():
        return "this host ignores a file that holds comments: take them out"
    if not file.is_plain_utf8():
        return "a host may ignore a file that is not plain UTF-8, with no byte order mark"
    return ""


def _switched_off(file: HostFile) -> str:
    if file.data.get("disableAllHooks"):
        return "disableAllHooks is set in that file"
    switches = file.data.get("hooksConfig")
    if isinstance(switches, dict) and (
        switches.get("enabled") is False or "kernforge-guard" in str(switches.get("disabled"))
    ):
        return "hooksConfig in that file turns it off"
    return _codex_switched_off(file.path.with_name("config.toml"))


def _codex_switched_off(path: Path) -> str:
    try:
        features = tomllib.loads(read_text(path)).get("features")
    except (KernforgeError, ValueError):
        return ""
    off = isinstance(features, dict) and features.get("hooks") is False
    return f"[features] in {path} turns hooks off" if off else ""


def _needed_by_others(app: App, target: Target) -> set[Path]:
    needed: set[Path] = set()
    for other in (Target.of(app, host, project=target.project) for host in HOSTS):
        with contextlib.suppress(KernforgeError):  # a link that leaves the project
            needed.update(other.files() if _is_wired(other) else ())
    return needed


def _is_wired(target: Target) -> bool:
    try:
        hooks = HostFile(target.settings).data.get("hooks") or {}
    except KernforgeError:
        return False
    return wiring.without_ours(hooks) != hooks


def _remove(paths: Iterable[Path], target: Target) -> None:
    """With the folders that this leaves empty."""
    for path in paths:
        path.unlink()
        with contextlib.suppress(OSError):
            for folder in path.parents:
                if target.base.resolve() not in folder.parents:
                    break
                folder.rmdir()
