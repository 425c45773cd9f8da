"""What can be read off the changed lines, and off a plan, an answer or a report."""

from __future__ import annotations

import re
from collections.abc import Iterator

from attrs import evolve

from kernforge.app import App
from kernforge.categories import C_SUFFIXES
from kernforge.output import listed
from kernforge.redaction import redact
from kernforge_review.changes import Change, present_lines, split
from kernforge_review.lanes.rules import Rule, rules
from kernforge_review.model import ReviewFinding
from kernforge_review.subjects import Subject

_READ_CHARS = 1000
_MOST_IN_A_FILE = 10
_KEY_HEADER = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----")
_TOKEN = re.compile(r"[\w.-]{16,}")
_LITERAL = re.compile(r"""\w+["']?\s*[=:]\s*L?["'][^"'\s]{8,}["']""")
_CITATION = re.compile(r"(?<![\w/.\\:-])(\w[\w./-]{0,200}\.[A-Za-z]\w{0,7}):(\d{1,9})\b")


def changed_lines(subject: Subject) -> Iterator[ReviewFinding]:
    moved = {line.strip() for change in subject.changes for _, line in change.removed()}
    for change in subject.changes:
        added = [(at, text[:_READ_CHARS]) for at, text in change.added()]
        added = [(at, text) for at, text in added if text.strip() not in moved]
        yield from list(_secrets(change.file, added))[:_MOST_IN_A_FILE]
        for rule in rules().lines:
            if not rule.c_only or change.file.lower().endswith(C_SUFFIXES):
                lines = added if rule.side == "added" else _lost(rule, change)
                hits = [(at, text) for at, text in lines if re.search(rule.pattern, text)]
                for at, text in hits[:_MOST_IN_A_FILE]:
                    finding = _finding(rule, change.file, at, text)
                    unpaired = _unpaired(rule, change, at, text)
                    yield evolve(finding, blocking=True, severity="high") if unpaired else finding


def document(app: App, subject: Subject) -> Iterator[ReviewFinding]:
    text = subject.document or subject.focus
    if subject.target == "plan":
        for rule in rules().plan:
            if not re.search(rule.pattern, text):
                yield ReviewFinding(
                    rule.severity, rule.category, rule.message, "document", fix=rule.fix
                )
    if subject.target == "final":
        names = [name for name in subject.files if name.rpartition("/")[2] not in text]
        if names:
            message = f"The answer does not mention the change to {listed(names)}"
            yield ReviewFinding("medium", "disclosure", message, "document")
    if subject.target in ("plan", "final", "analysis"):
        yield from list(_bad_citations(app, subject))[:_MOST_IN_A_FILE]


def _lost(rule: Rule, change: Change) -> list[tuple[int, str]]:
    """A check that was only moved or reworded leaves as many behind."""
    if change.after is None:
        return []
    removed = [(at, x) for at, x in change.removed() if re.search(rule.pattern, x[:_READ_CHARS])]
    added = [x.strip() for _, x in change.added() if re.search(rule.pattern, x[:_READ_CHARS])]
    gone = [(at, text[:_READ_CHARS]) for at, text in removed if text.strip() not in added]
    return gone if len(removed) > len(added) else []


def _unpaired(rule: Rule, change: Change, line: int, call: str) -> bool:
    """The scanner takes a function that never releases its lock for a wrapper. This one did."""
    replaced = any(abs(at - line) <= 1 and "(" in text for at, text in change.added())
    if rule.pair is None or replaced:
        return False
    ends = [at for at, text in enumerate(change.new, 1) if text.startswith("}")]
    start = max((at for at in ends if at < line), default=0)
    body = change.new[start : min((at for at in ends if at >= line), default=len(change.new))]
    code = "\n".join(text.partition("//")[0] for text in body)
    name = call.partition("(")[0].strip()
    return name not in code and name.replace(*rule.pair) in code


def _finding(rule: Rule, file: str, line: int, text: str) -> ReviewFinding:
    return ReviewFinding(
        rule.severity,
        rule.category,
        rule.message,
        "text",
        file,
        line,
        quote=text.strip(),
        fix=rule.fix,
        quotes_removed_line=rule.side == "removed",
        blocking=rule.blocking,
    )


def _secrets(file: str, added: list[tuple[int, str]]) -> Iterator[ReviewFinding]:
    """A known kind of token blocks. `Password = "..."` may be anything, so it only warns."""
    fix = "Take it out of the source, and revoke it if it is real."
    for line, text in added:
        if _KEY_HEADER.search(text) or any(redact(word) != word for word in _TOKEN.findall(text)):
            rule = Rule("", "secret", "The change adds a credential", fix, "high", blocking=True)
            yield _finding(rule, file, line, text)
        elif any(redact(each) != each for each in _LITERAL.findall(text)):
            yield _finding(Rule("", "secret", "This may be a credential", fix), file, line, text)


def _bad_citations(app: App, subject: Subject) -> Iterator[ReviewFinding]:
    root = app.workspace.root
    lengths: dict[str, int] = {}
    for number, text in enumerate(split(subject.document), 1):
        for name, line in _CITATION.findall(text[:_READ_CHARS]):
            if name not in lengths:
                lengths[name] = len(present_lines(root, name))
            # A bare name may stand for a file in any folder, or for a host and its port.
            if int(line) > lengths[name] and (lengths[name] or "/" in name):
                message = f"It cites {name}:{line}, and there is no such line"
                yield ReviewFinding(
                    "medium", "evidence_gap", message, "document", subject.target, number
                )
