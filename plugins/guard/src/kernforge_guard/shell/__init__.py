"""Judges a shell command by how hard it is to undo. Nothing is ever run.

Every hook call pays for what this package imports, so it uses neither the core nor attrs, typing
or pathlib, and loads a reader or a grammar only when a command needs it.
"""

from __future__ import annotations

import os

from kernforge_guard.shell.verdict import ALLOW, Judgement, RuleFileError
from kernforge_guard.state import personal_folder

__all__ = ["Judgement", "judge", "judge_write", "paths_named", "runs"]

Folder = str | os.PathLike[str]


def judge(command: str, shell: str | None, cwd: Folder, project_root: Folder) -> Judgement:
    """`shell` is bash, powershell or cmd. With None, the strictest likely reading counts."""
    from kernforge_guard.shell.walk import follow

    try:
        return follow(command, shell, os.fspath(cwd), os.fspath(project_root)).worst
    except RuleFileError as error:
        return _unusable(error)


def judge_write(path: str, project_root: Folder) -> Judgement:
    """Whether a rule file protects this absolute path from an edit tool."""
    from kernforge_guard.shell.places import Places
    from kernforge_guard.shell.rulebook import Rulebook

    try:
        book = Rulebook(personal_folder(), os.fspath(project_root))
    except RuleFileError as error:
        return _unusable(error)
    places, rule = Places(os.fspath(project_root), book.paths), book.rules["files.protected"]
    path = places.resolve(path, places.project)
    if rule.verdict == "allow" or not places.is_a("protected", path):
        return ALLOW
    return rule.judgement(rule.verdict, places.shortened(path))


def _unusable(error: RuleFileError) -> Judgement:
    return Judgement("stop", "guard.rule-file", str(error), "Ask the user to mend that file.")


def paths_named(command: str, shell: str | None, cwd: Folder, project_root: Folder) -> list[str]:
    """The arguments and redirections that lie in the project, relative to it. Globs are kept."""
    from kernforge_guard.shell.walk import follow

    try:
        walk = follow(command, shell, os.fspath(cwd), os.fspath(project_root))
    except RuleFileError:
        return []
    return list(filter(None, map(walk.places.relative, walk.named)))


def runs(pattern: str, command: str, shell: str | None, cwd: Folder, project_root: Folder) -> bool:
    """Whether the command starts, at any depth, a program that fits a rule file's pattern."""
    from kernforge_guard.shell.patterns import matches
    from kernforge_guard.shell.walk import follow

    try:
        walk = follow(command, shell, os.fspath(cwd), os.fspath(project_root))
    except RuleFileError:
        return False
    return any(matches(pattern, c.name, c.args) and not c.is_rehearsal for c in walk.calls)
