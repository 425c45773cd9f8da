"""The difference between two snapshots."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from attrs import frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.contracts import argument
from kernforge_investigate import journal
from kernforge_investigate.model import Items, Snapshot
from kernforge_investigate.session import Brief, brief

_ALWAYS_CHANGING = ("ids",)


@frozen
class DiffRequest:
    """With no ids, the newest snapshot is compared with the one of its preset before it."""

    before: str = argument("", "The earlier snapshot's id.")
    after: str = argument("latest", "The later one's.")


@frozen
class Change:
    probe: str
    item: str
    change: Literal["added", "removed", "changed"]
    field: str = ""
    before: str = ""
    after: str = ""


@frozen
class Difference:
    """`not_compared` lists the probes that one side lacks: there, nothing is known."""

    before: Brief
    after: Brief
    changes: tuple[Change, ...]
    findings: tuple[Change, ...]
    not_compared: tuple[str, ...]
    next: str


def diff(app: App, request: DiffRequest) -> Difference:
    after = journal.snapshot(app, request.after)
    before = journal.snapshot(app, request.before) if request.before else _previous(app, after)
    if before.preset != after.preset:
        raise KernforgeError(f"a {before.preset} and a {after.preset} snapshot share no probes")
    old, new = _answers(before), _answers(after)
    shared = [probe for probe in new if probe in old]
    probes = dict.fromkeys(one.probe for one in (*before.readings, *after.readings))
    return Difference(
        brief(before),
        brief(after),
        tuple(change for probe in shared for change in _changes(probe, old[probe], new[probe])),
        tuple(_changes("check", _outcomes(before), _outcomes(after))),
        tuple(probe for probe in probes if probe not in shared),
        f"kernforge investigate show {after.id}",
    )


def _previous(app: App, after: Snapshot) -> Snapshot:
    """By preference, one of the same host and target."""
    alike = journal.snapshots(app, f"preset:{after.preset}")
    earlier = [one for one in alike if one.id != after.id and one.taken_at <= after.taken_at]
    if not earlier:
        raise KernforgeError(f"{after.id} is the first of its preset, and a difference needs two")
    return max(earlier, key=lambda one: (one.host == after.host, one.target == after.target))


def _answers(snapshot: Snapshot) -> dict[str, Items]:
    return {one.probe: one.items for one in snapshot.readings if one.status == "ok"}


def _outcomes(snapshot: Snapshot) -> Items:
    return {one.check: {"outcome": one.outcome} for one in snapshot.findings}


def _changes(probe: str, before: Items, after: Items) -> Iterator[Change]:
    # Windows names ignore letter case.
    old, new = ({name.lower(): name for name in items} for items in (before, after))
    for key in sorted(old.keys() | new.keys()):
        if key not in old:
            yield Change(probe, new[key], "added", after=fields_text(after, new[key]))
        elif key not in new:
            yield Change(probe, old[key], "removed", before=fields_text(before, old[key]))
        else:
            was, now = before[old[key]], after[new[key]]
            for field in sorted((was.keys() | now.keys()).difference(_ALWAYS_CHANGING)):
                values = was.get(field, ""), now.get(field, "")
                if values[0].lower() != values[1].lower():
                    yield Change(probe, new[key], "changed", field, *values)


def fields_text(items: Items, name: str) -> str:
    return ", ".join(f"{field} {value}" for field, value in items[name].items() if value)
