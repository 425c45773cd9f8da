"""Tells new findings from those that a baseline file or an earlier commit already has."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from attrs import frozen

from kernforge import KernforgeError
from kernforge.files import write_atomic
from kernforge.records import Finding
from kernforge.serial import from_data, read_json, refuse_newer, to_data
from kernforge_scan.workflow.sources import Sources

VERSION = 1


@frozen
class Known:
    """`code` is the digest of the finding's line. With no line number, edits leave it alone."""

    id: str
    slug: str
    file: str
    function: str
    code: str = ""


@frozen
class _File:
    findings: tuple[Known, ...]
    version: int = VERSION


def known(finding: Finding, sources: Sources) -> Known:
    code = sources.digest(finding.file, finding.line)
    return Known(finding.id, finding.slug, finding.file, finding.function, code)


def read(path: Path) -> tuple[Known, ...]:
    """A baseline, or a scan's JSON output."""
    if not path.exists():
        raise KernforgeError(
            f"there is no baseline {path}: `kernforge scan --write-baseline` makes one"
        )
    data = read_json(path)
    refuse_newer(data, VERSION, path, key="version")
    if not isinstance(data, dict) or "findings" not in data:
        raise KernforgeError(f'{path} is not a baseline: it has no "findings" list')
    return from_data(data, _File, str(path)).findings


def write(path: Path, entries: Iterable[Known]) -> None:
    ordered = sorted(entries, key=lambda each: (each.file, each.function, each.slug, each.id))
    write_atomic(path, json.dumps(to_data(_File(tuple(ordered))), indent=2) + "\n")


def new_ids(findings: Sequence[Finding], old: Sequence[Known], sources: Sources) -> set[str]:
    """Each old entry excuses one finding: on the same code, else by id, else after a rename."""
    fresh = {finding.id: known(finding, sources) for finding in findings}
    left = _pair(fresh, old, lambda each: (each.id, each.code))
    left = _pair(fresh, left, lambda each: (each.slug, each.file, each.function, each.code))
    left = _pair(fresh, left, lambda each: each.id)
    homeless = [each for each in left if not _exists_as_spelt(sources.root, each.file)]
    _pair(fresh, homeless, lambda each: (each.slug, each.function, each.code))
    nameless = [each for each in left if not _mentions(sources, each.file, each.function)]
    _pair(fresh, nameless, lambda each: (each.slug, each.file, each.code))
    return set(fresh)


def _mentions(sources: Sources, file: str, function: str) -> bool:
    name = re.escape(function.rpartition("::")[2])
    return any(re.search(rf"(?<!\w){name}\s*(?:\(|$)", line) for line in sources.lines(file))


def _exists_as_spelt(root: Path, file: str) -> bool:
    """On Windows a file renamed to another letter case still answers to its old name."""
    try:
        return (root / file).resolve(strict=True).as_posix().endswith(file)
    except (OSError, ValueError):
        return False


def _pair(
    fresh: dict[str, Known], old: Sequence[Known], key: Callable[[Known], object]
) -> list[Known]:
    """Remove from `fresh` what has a partner in `old`, and return the rest of `old`."""
    waiting: dict[object, list[Known]] = {}
    for entry in old:
        waiting.setdefault(key(entry), []).append(entry)
    for id, entry in list(fresh.items()):
        if partners := waiting.get(key(entry)):
            partners.pop()
            del fresh[id]
    return [entry for entries in waiting.values() for entry in entries]
