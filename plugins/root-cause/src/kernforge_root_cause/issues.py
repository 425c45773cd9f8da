"""Saved GitHub issues, and the provisional patterns that they give."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import write_atomic
from kernforge.redaction import redact
from kernforge.rulefile import MAX_BYTES
from kernforge.serial import from_data, read_json, to_data
from kernforge_root_cause import patterns
from kernforge_root_cause.patterns import Pack, Pattern, Source
from kernforge_root_cause.requests import ISSUES_FILE, PACK_FILE
from kernforge_root_cause.symptom import read_symptom

MAX_BODY = 8000

_BUG = re.compile(r"(?i)\bbug|crash|hang|leak|bsod|deadlock|panic|regress|\bfail|error|\bfix|cause")
_CAUSE = re.compile(r"(?i)root cause|caused by|because|due to|the (?:problem|bug|issue) is")
_CASE = re.compile(r"(?i)\b(?:null|nil|empty|zero|negative|too (?:large|long|many)|overflow)\b")
_SIGNAL = re.compile(r"\b(?:[A-Za-z][a-z]+(?:[A-Z][a-z]+)+\w*|[A-Za-z]{2,}(?:_[A-Za-z0-9]+)+)\b")
_FILE = re.compile(r"\b[\w-]{3,60}\.(?:cpp|cc|c|h|cs|go|py|rs|java|js|ts)\b")


@frozen
class Issue:
    title: str
    html_url: str
    repository: str = ""
    number: int = 0
    body: str = ""
    state: str = "closed"
    labels: tuple[str, ...] = ()


@frozen
class Normalized:
    """`kept` patterns were in the pack already, and stay as they are."""

    file: str
    added: int
    kept: int
    skipped: int
    next: str


def read_issue(item: object, source: str) -> Issue:
    """From GitHub's own JSON or from ours."""
    if not isinstance(item, dict):
        raise KernforgeError(f"{source}: an issue must be an object, not {item!r:.60}")
    fields = {key: value for key, value in item.items() if value is not None}
    if isinstance(labels := fields.get("labels"), list):
        fields["labels"] = [each.get("name") if isinstance(each, dict) else each for each in labels]
    fields.pop("repository", None)
    issue = from_data(fields, Issue, source)
    place = re.search(r"([^/]+/[^/]+)/issues/\d+", issue.html_url)
    return evolve(
        issue,
        repository=place[1] if place else "",
        title=redact(issue.title[:300]),
        body=redact(issue.body)[:MAX_BODY],
    )


def target_file(app: App, typed: str, default: str) -> Path:
    if typed:
        return app.workspace.resolve(typed)
    path = app.workspace.writable_state().parent / default
    if path.parent.is_symlink():
        raise KernforgeError(f"{path.parent} is a link: remove it, or use --out")
    return path


def normalize(app: App, source: str, out: str, types: Sequence[str]) -> Normalized:
    path = app.workspace.resolve(source) if source else app.workspace.root / ISSUES_FILE
    if not source and not path.exists():
        raise KernforgeError(
            "no issues are saved yet: run `kernforge root-cause-patterns github-search`, "
            "or name a file with --in"
        )
    corpus = read_json(path)
    corpus = corpus if isinstance(corpus, dict) else {"items": corpus}
    if not isinstance(corpus.get("items"), list):
        raise KernforgeError(f'{path}: expected a list of issues under "items"')
    issues = [read_issue(item, str(path)) for item in corpus["items"]]
    saved = from_data(corpus.get("project_types") or [], tuple[str, ...], f"{path}: project_types")
    kinds = tuple(map(patterns.type_name, types or saved)) or ("any",)
    fresh = [_pattern(issue, kinds) for issue in issues if _is_fixed_bug(issue)]

    # People edit these patterns, so those already in the pack are never replaced.
    target = target_file(app, out, PACK_FILE)
    known = patterns.read_pack(target)[0] if target.exists() else []
    ids = {pattern.id for pattern in known}
    added = list({pattern.id: pattern for pattern in fresh if pattern.id not in ids}.values())
    empty = Pack((), description="Provisional patterns from GitHub issues. Review each one.")
    pack = read_json(target) if target.exists() else to_data(empty)
    pack[next(key for key in pack if key.lower() == "patterns")] += to_data(added)
    text = json.dumps(pack, indent=1, ensure_ascii=False) + "\n"
    if len(text.encode("utf-8", "replace")) > MAX_BYTES:
        raise KernforgeError("the pack would be over 1 MiB: use fewer issues, or another --out")
    write_atomic(target, text)
    shown = app.workspace.relative(target)
    following = f'kernforge root-cause-patterns validate --in "{shown}"'
    return Normalized(shown, len(added), len(known), len(issues) - len(fresh), following)


def _is_fixed_bug(issue: Issue) -> bool:
    labels = " ".join(issue.labels)
    rejected = re.search(r"(?i)duplicate|invalid|question|won'?t ?fix|enhancement|feature", labels)
    signs = _BUG.search(f"{labels} {issue.title} {issue.body}")
    return bool(issue.state.lower() == "closed" and issue.title.strip() and signs and not rejected)


def _pattern(issue: Issue, types: tuple[str, ...]) -> Pattern:
    symptom = read_symptom(f"{issue.title}\n{issue.body}")
    sentences = [" ".join(text.split())[:200] for text in re.split(r"(?<=[.!?])\s|\n", issue.body)]
    frames = [frame.function for frame in symptom.frames if frame.function and not frame.system]
    names = Counter([*frames[:3], *_SIGNAL.findall(symptom.prose)])
    return Pattern(
        id=patterns.slug(f"github {issue.repository[:55]} {issue.number or issue.title}"),
        title=issue.title,
        project_types=types,
        symptoms=tuple(filter(None, (issue.title, symptom.bugcheck))),
        root_causes=(next(filter(_CAUSE.search, sentences), patterns.PLACEHOLDER_CAUSE),),
        code_signals=tuple(name[:80] for name, _ in names.most_common(6)),
        out_of_range_cases=tuple(filter(_CASE.search, sentences))[:1],
        likely_files=tuple(dict.fromkeys(_FILE.findall(issue.body)))[:3],
        confidence="low",
        tags=("provisional",),
        sources=(Source("github_issue", issue.html_url, issue.repository, confidence="low"),),
    )
