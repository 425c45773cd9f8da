"""A blind verifier's packet: the diff and what it must achieve, and nothing of how or why.

It is built from a list of what may go in, so no commit message, decision or note can leak.
"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from kernforge import KernforgeError, git, manifests
from kernforge.app import App
from kernforge.files import read_text, write_atomic
from kernforge.redaction import redact_data
from kernforge.serial import from_data, read_json, to_data
from kernforge_guard import context, gates, resuming, state
from kernforge_guard.model import Packed, PacketRequest

SCHEMA = "kernforge.packet/v1"
MAX_DIFF_CHARACTERS = 4 << 20
_WITHOUT_NOTES = ("--", ".", ":(exclude)_meta", ":(exclude).kernforge")


@frozen
class Packet:
    """`tree` is the fingerprint of the files, and `id` a hash of all the rest."""

    schema: str
    id: str
    builder: str
    goal: str
    acceptance: tuple[str, ...]
    base: str
    tree: str
    diff: str


def pack(app: App, request: PacketRequest) -> Packed:
    root = app.workspace.root
    handoff = _handoff(app, request)
    accept = request.accept or (handoff.objective.success_conditions if handoff else ())
    if not any(map(str.strip, accept)):
        raise KernforgeError("there is nothing to verify against: add --accept, or --manifest")
    if not request.builder.strip():
        raise KernforgeError("the builder has no name")
    pinned = handoff.provenance.commit if handoff else ""
    base = git.require_commit(root, request.base or pinned or "HEAD")
    files, diff = _changes(root, base)
    goal = handoff.objective.goal if handoff else ""
    packet = Packet(SCHEMA, "", request.builder, goal, accept, base, gates.fingerprint(root), diff)
    packet = from_data(redact_data(to_data(packet)), Packet, "the packet")
    packet = evolve(packet, id=_id(packet))
    receipt = f".kernforge/receipts/{packet.id}.json"
    document = to_data(packet) | {"write_receipt_to": receipt, "receipt": _blank_receipt(packet)}
    path = resuming.record_path(app, f"{packet.id}.json")
    write_atomic(path, json.dumps(document, indent=2, ensure_ascii=False) + "\n")
    shown = app.workspace.relative(path)
    return Packed(packet.id, shown, files, len(accept), f"kernforge guard receipt {receipt}")


def load(app: App, id: str) -> Packet:
    path = Path(state.project_state(str(app.workspace.root), f"{id}.json"))
    if not re.fullmatch(r"packet-[0-9a-f]+", id) or not path.is_file():
        raise KernforgeError(f"there is no packet {id!r:.60}: `kernforge guard packet` makes one")
    packet = from_data(read_json(path), Packet, str(path))
    if packet.schema != SCHEMA or _id(packet) != id:
        raise KernforgeError(f"{path} has been changed, or is not a {SCHEMA}")
    return packet


def _id(packet: Packet) -> str:
    return f"packet-{state.digest(json.dumps(to_data(evolve(packet, id=''))))[:16]}"


def _handoff(app: App, request: PacketRequest) -> manifests.Handoff | None:
    path = app.workspace.resolve(request.manifest) if request.manifest else None
    path = path or (None if request.accept else resuming.active_path(app))
    manifest = manifests.read(path) if path else None
    return manifest if isinstance(manifest, manifests.Handoff) else None


def _changes(root: Path, base: str) -> tuple[tuple[str, ...], str]:
    options = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--relative", base)
    names = git.git(root, "diff", "--name-only", "-z", *options, *_WITHOUT_NOTES)
    others = git.git(root, "ls-files", "-z", "--others", "--exclude-standard", *_WITHOUT_NOTES)
    untracked = list(filter(None, others.split("\0")))
    files = (*filter(None, names.split("\0")), *untracked)
    sealed = context.sealed(str(root), files)
    withheld = (f":(exclude,literal){name}" for name in sealed if name not in untracked)
    parts = [git.git(root, "diff", *options, *_WITHOUT_NOTES, *withheld)]
    size = len(parts[0])
    for name in untracked:
        if name not in sealed and size <= MAX_DIFF_CHARACTERS:
            parts.append(_as_added(root, name))
            size += len(parts[-1])
    parts += [f"Sealed file {name} has changed, and is not shown" for name in sealed]
    diff = "\n".join(filter(None, parts)).encode(errors="replace").decode()
    if not diff:
        raise KernforgeError(f"nothing has changed since {base[:12]}: name a commit with --base")
    if len(diff) > MAX_DIFF_CHARACTERS:
        raise KernforgeError(
            f"the diff is over {MAX_DIFF_CHARACTERS >> 20} MiB: verify it in parts"
        )
    return files, diff


def _as_added(root: Path, name: str) -> str:
    path, head = root / name, f"diff --git a/{name} b/{name}\n--- /dev/null\n+++ b/{name}"
    try:
        text = str(path.readlink()) if path.is_symlink() else read_text(path)
    except KernforgeError:
        return f"File {name} is new, and is binary or too large to show"
    lines = text.splitlines()
    return "\n".join([head, f"@@ -0,0 +1,{len(lines)} @@", *(f"+{line}" for line in lines)])


def _blank_receipt(packet: Packet) -> dict[str, Any]:
    return {
        "schema": "kernel.verdict/v1",
        "packet": packet.id,
        "verifier": "",
        "verdict": "PASS or FAIL",
        "checks": [{"condition": each, "met": False, "evidence": ""} for each in packet.acceptance],
        "blocking": [],
        "cannot_falsify": [],
    }
