"""The difference between two runs, from their fingerprints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from kernforge_analysis.model import Analysis, Change
from kernforge_source.index import Index

# What kind of thing -> its file -> its name -> a text that changes when it does.
Fingerprints = dict[str, dict[str, dict[str, str]]]


def fingerprints(analysis: Analysis, index: Index) -> Fingerprints:
    found: Fingerprints = {}

    def add(what: str, file: str, name: str, *parts: object) -> None:
        names = found.setdefault(what, {}).setdefault(file, {})
        names[name] = names.get(name, "") + " ".join(map(str, parts))

    for i in analysis.ioctls:
        add("IOCTL", i.file, i.name, i.code, i.handler, i.input_length, i.output_length)
    for entry in analysis.entries:
        add("entry point", entry.at.file, entry.at.function, entry.role)
    for rpc in analysis.unreal.rpcs:
        add("RPC", rpc.at.file, rpc.name, rpc.direction, rpc.reliable, rpc.validation)
    for device in analysis.devices:
        add("device", device.at.file, device.name or device.kind, device.acl)
    for subsystem in analysis.subsystems:
        add("subsystem", "", subsystem.name, subsystem.fingerprint)
    for symbol in index.symbols:
        add(symbol.kind, symbol.file, symbol.name, symbol.digest)
    found["file"] = {"": dict(analysis.stamps)}
    return found


def changes(before: Fingerprints, after: Fingerprints) -> tuple[Change, ...]:
    return tuple(
        change
        for what in after | before
        for old, new in [(before.get(what, {}), after.get(what, {}))]
        for file in sorted(old | new)
        if old.get(file) != new.get(file)
        for change in _differences(what, file, old.get(file, {}), new.get(file, {}))
    )


def _differences(
    what: str, file: str, old: Mapping[str, str], new: Mapping[str, str]
) -> Iterator[Change]:
    for name in sorted({*old, *new}):
        if name not in old or name not in new:
            yield Change(what, "added" if name in new else "removed", name, file)
        elif old[name] != new[name]:
            yield Change(what, "changed", name, file)
