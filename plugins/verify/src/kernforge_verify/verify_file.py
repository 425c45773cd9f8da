"""`.kernforge/verify.json`: a team's own steps, and adjustments to the usual ones."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from kernforge import globs
from kernforge.app import App
from kernforge.rulefile import RuleFile
from kernforge_verify.model import Mode
from kernforge_verify.toolchains import npm_scripts

NAME = "verify.json"
STARTER = """\
{
  "defaults": [
    {"match": "cmake build", "stop_on_failure": true}
  ],
  "steps": [
    {"label": "whitespace", "command": "git diff --check", "only_if": ["file:.git"]}
  ]
}
"""
_CONDITIONS = ("file", "script", "mode", "changed")


@frozen(kw_only=True)
class Entry:
    priority: int = 0
    tags: tuple[str, ...] = ()
    continue_on_failure: bool | None = None
    stop_on_failure: bool | None = None
    when: tuple[str, ...] = ()
    only_if: tuple[str, ...] = ()
    exclude_when: tuple[str, ...] = ()

    def applies(self, app: App, changed: Sequence[str], mode: Mode) -> bool:
        return (
            (not self.when or mode == "full" or globs.matches(self.when, changed))
            and all(_holds(each, app, changed, mode) for each in self.only_if)
            and not any(_holds(each, app, changed, mode) for each in self.exclude_when)
        )

    @property
    def stops(self) -> bool | None:
        """Whether a failure ends the run; None leaves it to the runner."""
        if self.stop_on_failure:
            return True
        return None if self.continue_on_failure is None else not self.continue_on_failure


@frozen(kw_only=True)
class Adjustment(Entry):
    match: str


@frozen(kw_only=True)
class CustomStep(Entry):
    command: str
    label: str = ""
    stage: str = "workspace"
    mode: str = "any"
    category: str = ""
    timeout_seconds: int = 0


@frozen
class VerifyFile:
    disable_defaults: bool = False
    defaults: tuple[Adjustment, ...] = ()
    steps: tuple[CustomStep, ...] = ()


def load(app: App) -> VerifyFile:
    path = app.workspace.state / NAME
    if not (path.exists() or path.is_symlink()):
        return VerifyFile()
    file = RuleFile(path, VerifyFile)
    for section in ("defaults", "steps"):
        for number, entry in enumerate(getattr(file.value, section)):
            for key in ("only_if", "exclude_when"):
                for at, condition in enumerate(getattr(entry, key)):
                    kind, value = _split(condition)
                    if kind not in _CONDITIONS or not value:
                        advice = "use file:PATH, script:NAME, mode:MODE or changed:PATTERN"
                        message = f"there is no condition {condition!r}: {advice}"
                        raise file.error(message, section, number, key, at)
    for number, step in enumerate(file.value.steps):
        if not step.command.strip() or "\0" in step.command:
            raise file.error("the command is empty, or not text", "steps", number, "command")
        if step.mode.lower() not in ("", "any", "adaptive", "full"):
            raise file.error("mode is any, adaptive or full", "steps", number, "mode")
    return file.value


def _split(condition: str) -> tuple[str, str]:
    kind, _, value = condition.partition(":")
    return kind.strip().lower(), value.strip()


def _holds(condition: str, app: App, changed: Sequence[str], mode: Mode) -> bool:
    match _split(condition):
        case "file", path:
            return (app.workspace.root / path.replace("\\", "/")).exists()
        case "script", name:
            return name in npm_scripts(app)
        case "mode", wanted:
            return wanted.lower() == mode
        case _, pattern:
            return globs.matches([pattern], changed)
