"""The setting `permission_rules`: commands and files that the agent must ask for, or leave."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase

from kernforge import globs
from kernforge.contracts import Decision
from kernforge_agent.runtime.hooks import Ruling
from kernforge_agent.settings import PermissionRules, RuleVerdict

_SEPARATOR = re.compile(r"[;|\n]|(?<!>)&")


def for_command(rules: PermissionRules, command: str) -> Ruling:
    """Each command of a chain is judged too, so `cd x && rm y` meets the rule for `rm *`."""
    parts = [_folded(each) for each in (command, *_SEPARATOR.split(command)) if each.strip()]
    return _ruling("shell", rules.shell, parts, _fits_command)


def for_reading(rules: PermissionRules, name: str) -> Ruling:
    return _ruling("read", rules.read, [name], _fits_file)


def for_editing(rules: PermissionRules, names: Sequence[str]) -> Ruling:
    return _ruling("edit", rules.edit, names, _fits_file)


def _fits_command(pattern: str, command: str) -> bool:
    return fnmatchcase(command, _folded(pattern))


def _folded(text: str) -> str:
    return " ".join(text.lower().split())


def _fits_file(pattern: str, name: str) -> bool:
    return globs.matches([pattern], [name])


def _ruling(
    kind: str,
    verdicts: Mapping[str, RuleVerdict],
    subjects: Sequence[str],
    fits: Callable[[str, str], bool],
) -> Ruling:
    """For each subject the longest pattern that fits decides, so `allow` makes an exception."""
    decisions = {}
    for subject in subjects:
        if fitting := [pattern for pattern in verdicts if fits(pattern, subject)]:
            pattern = max(fitting, key=len)
            reason = f"it matches {pattern!r}"
            decisions[pattern] = Decision(verdicts[pattern], f"permission_rules.{kind}", reason)
    return Ruling(tuple(decisions.values()))
