"""What reviews have covered and left open, and the gate that follows from it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from attrs import define, evolve, field, frozen

from kernforge.app import App
from kernforge.files import decode
from kernforge.output import counted, listed
from kernforge_review import changes, state
from kernforge_review.model import Gate, Resolution, ReviewFinding
from kernforge_review.requests import GateRequest

FILE = "gate.json"
FINDING_ID = re.compile(r"(?i)(?<![a-z0-9])RF-?(\d{1,6})(?!\d)")
_REMEMBERED = 5000


@frozen
class Ruling:
    resolution: Resolution
    reason: str
    at: str


@define
class Ledger:
    """`files` maps each reviewed file to its digest; `ids` and `rulings` go by a finding's key.

    Until someone asks for a review it is not `armed`, and nothing counts as stale. Of the `partial`
    files only a selection was reviewed. `found_in` has the digest of each open finding's file when
    it was last reported.
    """

    armed: bool = False
    files: dict[str, str] = field(factory=dict)
    partial: list[str] = field(factory=list)
    findings: list[ReviewFinding] = field(factory=list)
    ids: dict[str, int] = field(factory=dict)
    rulings: dict[str, Ruling] = field(factory=dict)
    found_in: dict[str, str] = field(factory=dict)

    def numbered(self, finding: ReviewFinding) -> ReviewFinding:
        """With the id that it had before, if any, and the user's ruling on it."""
        number = self.ids.pop(finding.key, 0) or max(self.ids.values(), default=0) + 1
        self.ids[finding.key] = number
        if len(self.ids) > _REMEMBERED:
            del self.ids[min(self.ids, key=self.ids.__getitem__)]
        finding = evolve(finding, id=f"RF-{number:03}")
        ruling = self.rulings.get(finding.key)
        return ruled(finding, ruling) if ruling else finding

    def stale(self, root: Path) -> list[str]:
        return [name for name, seen in self.files.items() if digest(root / name) != seen]

    def edited_since(self, root: Path, finding: ReviewFinding) -> bool:
        seen = self.found_in.get(finding.key, self.files.get(finding.file))
        return seen != digest(root / finding.file)


def ruled(finding: ReviewFinding, ruling: Ruling) -> ReviewFinding:
    blocking = ruling.resolution == "needs_user_decision"
    return evolve(finding, resolution=ruling.resolution, reason=ruling.reason, blocking=blocking)


def load(app: App) -> Ledger:
    return state.load(app, FILE, Ledger) or Ledger()


def digest(path: Path) -> str:
    """Of the text, so that a checkout with other line ends is no change."""
    try:
        if not path.is_file():
            return ""
        if (about := path.stat()).st_size > changes.MAX_FILE_BYTES:
            return f"{about.st_size}-{about.st_mtime_ns}"
        data = path.read_bytes()
    except OSError:
        return ""
    try:
        return key_of(decode(data))
    except ValueError:
        return hashlib.sha256(data).hexdigest()[:16]


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "replace")).hexdigest()[:16]


def ids_in(text: str) -> list[str]:
    return list(dict.fromkeys(f"RF-{int(number):03}" for number in FINDING_ID.findall(text)))


def gate(app: App, request: GateRequest) -> Gate:
    workspace = app.workspace
    return gate_of(app, [workspace.relative(workspace.resolve(each)) for each in request.paths])


def gate_of(app: App, paths: Sequence[str] = ()) -> Gate:
    ledger = load(app)
    ledger.files = {
        name: seen for name, seen in ledger.files.items() if changes.within(name, paths)
    }
    stale = tuple(ledger.stale(app.workspace.root))
    fresh = ledger.files.keys() - stale
    in_order = sorted(ledger.findings, key=lambda each: (len(each.id), each.id))
    blockers = tuple(each for each in in_order if each.blocking and each.file in fresh)
    stale = stale if ledger.armed else ()
    if blockers:
        summary = f"{counted(len(blockers), 'blocker')}: {listed([each.id for each in blockers])}"
        return Gate("blocked", summary, blockers, stale, f"kernforge review show {blockers[0].id}")
    if stale:
        summary = f"changed since the review: {listed(stale)}"
        return Gate("stale", summary, (), stale, "kernforge review change")
    if ledger.armed and fresh:
        return Gate("passed", f"{counted(len(fresh), 'file')} reviewed, no blocker")
    return Gate("none", "no review covers any file")


def strict_gate(app: App, base: str) -> Gate:
    """A file that differs from `base` and was never reviewed whole is stale too."""
    root, ledger, usual = app.workspace.root, load(app), gate_of(app)
    covered = {name: seen for name, seen in ledger.files.items() if name not in ledger.partial}
    commit = changes.commit_of(root, base or "HEAD")
    changed = changes.since(root, commit, changes.changed_names(root, commit))
    names = tuple(e.file for e in changed if covered.get(e.file) != digest(root / e.file))
    if usual.status == "blocked" or not names:
        return usual
    command = "kernforge review change" + (f" --base {base}" if base else "")
    return Gate("stale", f"not reviewed: {listed(names)}", (), names, command)
