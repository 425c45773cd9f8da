"""The scanner's findings: new ones for a change, and all that touch a selection."""

from __future__ import annotations

import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from attrs import evolve, frozen

from kernforge import git
from kernforge.app import App
from kernforge.categories import C_SUFFIXES
from kernforge.files import write_atomic
from kernforge.output import listed
from kernforge_review import state
from kernforge_review.changes import Lines, present_lines
from kernforge_review.model import ReviewFinding
from kernforge_review.subjects import Subject

TOOL = "source_scan_run"

_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inl")
_INCLUDE = re.compile(r'\s*#\s*include\s*[<"](?:[^">]*[/\\])?([^">/\\]+)')
_INHERITED_FILE = "inherited.json"
_NO_COMMIT = "There is no commit yet, so bugs that were here at the first review only warn."


@frozen
class _Inherited:
    keys: tuple[str, ...]


def applies(subject: Subject) -> bool:
    return any(map(_is_c, subject.files))


def scan(app: App, subject: Subject) -> tuple[list[ReviewFinding], list[str]]:
    """The findings, and notes on what the scanner could not read."""
    own = [name for name in subject.files if _is_c(name)]
    if subject.proposed:
        result = _proposed(app, subject, own)
    else:
        files = _affected(app.workspace.root, own) if subject.base else own
        result = _run(app, files, changed_since=subject.base)
    findings = [_finding(app, subject, e) for e in result["findings"] if _bears(subject, e)]
    skipped = [e["function"] or e["file"] for e in result["skipped"] if e["file"] in own]
    notes = [f"The scanner could not finish {listed(skipped)}."] if skipped else []
    old = inherited(app) if subject.before_first_commit else ()
    if any(each.key in old for each in findings):
        findings = [evolve(each, blocking=each.key not in old) for each in findings]
        notes.append(_NO_COMMIT)
    return findings, notes


def inherited(app: App) -> frozenset[str]:
    """The findings that were there at the first review. They stand in for a missing commit."""
    if (stored := state.load(app, _INHERITED_FILE, _Inherited)) is None:
        sources = list(filter(_is_c, git.workspace_files(app.workspace.root)))
        stored = _Inherited(tuple(lines_now(app, sources)))
        state.save(app, _INHERITED_FILE, stored)
    return frozenset(stored.keys)


def lines_now(app: App, files: Collection[str]) -> dict[str, int]:
    """The line of every finding in these files, old or new, by its key."""
    return {each["id"]: each["line"] for each in _run(app, files)["findings"]}


def _run(app: App, names: Iterable[str], **options: str) -> dict[str, Any]:
    paths = [app.workspace.root / name for name in names]
    files = [str(path) for path in paths if path.is_file() and path.stat().st_size]
    nothing: dict[str, Any] = {"findings": [], "skipped": []}
    return app.call_tool(TOOL, {"files": files, **options}) if files else nothing


def _bears(subject: Subject, finding: dict[str, Any]) -> bool:
    on_path = any(subject.holds(e["file"], e["line"]) for e in (finding, *finding["trace"]))
    return on_path or (not subject.selections and finding["file"] not in subject.others)


def _finding(app: App, subject: Subject, found: dict[str, Any]) -> ReviewFinding:
    lines = subject.lines(app, found["file"])
    return ReviewFinding(
        found["severity"],
        found["class"],
        found["message"],
        "scan",
        found["file"],
        found["line"],
        found["function"],
        "".join(lines[found["line"] - 1 : found["line"]]).strip(),
        found["fix"],
        blocking=True,
        key=found["id"],
    )


def _affected(root: Path, changed: Sequence[str]) -> set[str]:
    """A bug may surface in a caller next door, or wherever a changed header is included."""
    sources = list(filter(_is_c, git.workspace_files(root)))
    folders = {PurePosixPath(name).parent for name in changed}
    affected = {name for name in sources if PurePosixPath(name).parent in folders}
    headers = {_file_name(name) for name in changed if name.lower().endswith(_HEADERS)}
    includes = {name: _includes(present_lines(root, name)) for name in sources if headers}
    while headers:
        users = [name for name, included in includes.items() if included & headers]
        affected.update(users)
        headers = {_file_name(name) for name in users if name.lower().endswith(_HEADERS)}
        includes = {name: each for name, each in includes.items() if name not in users}
    return affected | set(changed)


def _proposed(app: App, subject: Subject, own: Sequence[str]) -> dict[str, Any]:
    """Both sides are scanned in a scratch workspace, so that the user's store learns nothing."""
    with tempfile.TemporaryDirectory(prefix="kernforge-", ignore_cleanup_errors=True) as folder:
        scratch = App(Path(folder), app.plugins, (*app.overrides, "storage="))
        scratch.progress = app.progress

        def scanned(files: dict[str, Lines]) -> dict[str, Any]:
            for name, lines in files.items():
                write_atomic(scratch.workspace.root / name, "".join(f"{x}\n" for x in lines))
            return _run(scratch, own)

        changes = [each for each in subject.changes if each.file in own]
        surroundings = _surroundings(app, subject, own)
        after = scanned(surroundings | {each.file: each.new for each in changes})
        if after["findings"]:
            known = Counter(map(_kind, scanned({e.file: e.old for e in changes})["findings"]))
            added = {(each.file, line) for each in changes for line, _ in each.added()}
            new = []
            for each in sorted(after["findings"], key=lambda f: (f["file"], f["line"]) in added):
                known[_kind(each)] -= 1
                if known[_kind(each)] < 0:
                    new.append(each)
            after["findings"] = new
        return after


def _surroundings(app: App, subject: Subject, own: Sequence[str]) -> dict[str, Lines]:
    """The files beside those changed, and the headers that all of them include."""
    by_name = defaultdict(list)
    folders = {PurePosixPath(name).parent for name in own}
    pending = list(own)
    for name in filter(_is_c, git.workspace_files(app.workspace.root)):
        by_name[_file_name(name)].append(name)
        if PurePosixPath(name).parent in folders:
            pending.append(name)
    found: dict[str, Lines] = {}
    while pending:
        if (name := pending.pop()) not in found:
            found[name] = subject.lines(app, name)
            for header in _includes(found[name]):
                beside = [e for e in by_name[header] if PurePosixPath(e).parent in folders]
                pending += beside or by_name[header]
    return found


def _kind(finding: dict[str, Any]) -> tuple[str, str, str]:
    return finding["file"], finding["function"], finding["slug"]


def _includes(lines: Lines) -> set[str]:
    return {found[1].lower() for found in map(_INCLUDE.match, lines) if found}


def _file_name(name: str) -> str:
    return name.rpartition("/")[2].lower()


def _is_c(name: str) -> bool:
    return name.lower().endswith(C_SUFFIXES)
