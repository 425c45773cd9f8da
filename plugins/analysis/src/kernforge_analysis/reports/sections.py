"""The tables that the terminal, the documents and the dashboard share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from kernforge.output import counted
from kernforge_analysis.knowledge import roles_that_are
from kernforge_analysis.model import Analysis, Cite, Hotspot, Ioctl, ModelRun, Row, Section
from kernforge_analysis.wording import FOREIGN, some, spoken

_HOTSPOTS = {
    "raised IRQL": (
        "Work at raised IRQL",
        "Under a spin lock, or in a callback that may run at DISPATCH_LEVEL.",
    ),
    "under lock": ("Work under locks", ""),
    "callback": ("Costs in callbacks and Tick", ""),
    "hot path": ("Hot paths", "The most code that one request, event or frame can run."),
    "start-up": ("Start-up chains", ""),
}


def _section(title: str, headings: str, rows: Iterable[Row], text: str = "") -> Section:
    """`text` explains the rows, so with none it is dropped."""
    listed = tuple(rows)
    return Section(title, tuple(headings.split("|")), listed, text if listed else "")


def _row(at: Cite, *cells: object) -> Row:
    return Row(tuple(map(str, cells)), (at,))


def overview(a: Analysis) -> Section:
    stats = a.stats
    exposed = {e.at for e in a.entries if e.role in roles_that_are("untrusted")}
    entry_points = len({entry.at for entry in a.entries})
    graph = {"function": stats.functions, "call": stats.calls, "subsystem": len(a.subsystems)}
    kinds = Counter(build.kind for build in a.builds)
    facts = {
        "Source": f"{counted(stats.lines, 'line')} in {counted(stats.files, 'file')}",
        "Languages": some(
            f"{name} {lines / max(stats.lines, 1):.1%}" for name, lines in stats.languages.items()
        ),
        "Graph": ", ".join(counted(number, noun) for noun, number in graph.items()),
        "Build files": some(f"{count} {kind}" for kind, count in kinds.most_common()),
        "Entry points": f"{entry_points:,}, of which {len(exposed):,} take untrusted input",
        "IOCTLs": _tally(ioctl.method or "code unknown" for ioctl in a.ioctls),
        "Devices": some(
            dict.fromkeys(
                d.name for d in a.devices if d.name.startswith("\\") and d.kind != "link"
            ),
            3,
        ),
        "RPCs": _tally(rpc.direction for rpc in a.unreal.rpcs),
        "Findings": _tally(finding.severity for finding in a.findings),
    }
    return _section("Overview", "Fact|Value", (Row(pair) for pair in facts.items() if pair[1]))


def _tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {word}" for word, count in Counter(words).most_common())


def subsystems(a: Analysis) -> Section:
    rows = (
        Row(
            (
                s.name,
                f"{len(s.files):,}",
                f"{s.lines:,}",
                some(h.function for h in s.hubs),
                some(s.focus),
            ),
            s.hubs[:1] or (Cite(s.files[0]),),
        )
        for s in a.subsystems
    )
    text = "Groups of files that call each other more than they call the rest."
    return _section("Subsystems", "Subsystem|Files|Lines|Hubs|Focus", rows, text)


def boundaries(a: Analysis) -> Section:
    pairs = [(count, s.name, other) for s in a.subsystems for other, count in s.uses.items()]
    rows = (
        Row((source, target, str(count)))
        for count, source, target in sorted(pairs, key=lambda p: -p[0])
    )
    return _section("Calls between subsystems", "From|To|Calls", rows)


def builds(a: Analysis) -> Section:
    rows = (
        _row(
            Cite(b.file),
            b.name,
            b.kind,
            len(b.sources) or "",
            some(b.depends, 12),
            "; ".join(
                filter(None, [*(f"{k}: {v}" for k, v in b.details.items()), some(b.defines)])
            ),
        )
        for b in a.builds
    )
    return _section("Build contexts", "Name|Kind|Sources|Depends on|Settings", rows)


def entries(a: Analysis, *, untrusted: bool) -> Section:
    rows = (
        _row(e.at, e.at.function, e.role, e.slot)
        for e in sorted(a.entries, key=lambda e: e.role in ("callback", "ioctl-handler"))
        if (e.role in roles_that_are("untrusted")) == untrusted
    )
    title = "Where untrusted input enters" if untrusted else "Other entry points"
    return _section(title, "Function|Role|Through", rows)


def registrations(a: Analysis) -> Section:
    rows = (
        _row(e.registered, e.slot, e.at.function, e.registered.function)
        for e in a.entries
        if e.registered and e.role != "reads-input"
    )
    return _section("Dispatch tables and callbacks", "Slot|Function|Registered in", rows)


def _ioctl(i: Ioctl) -> Row:
    access = i.access.replace("FILE_", "").replace("_ACCESS", "").replace(" | ", "+")
    code = "unknown" if i.code is None else f"0x{i.code:08X}"
    at = Cite(i.file, i.line, i.dispatcher, i.name.partition(" ")[0])
    method = i.method.removeprefix("METHOD_")
    return _row(at, i.name, code, method, access, i.handler, i.input_length, i.output_length)


def ioctls(a: Analysis) -> Section:
    return _section("IOCTLs", "Name|Code|Method|Access|Handler|Input|Output", map(_ioctl, a.ioctls))


def devices(a: Analysis) -> Section:
    rows = (_row(d.at, d.kind, d.name or "(unnamed)", d.acl, d.open_to) for d in a.devices)
    return _section("Devices, ports and pipes", "Kind|Name|ACL|Open to", rows)


def providers(a: Analysis) -> Section:
    rows = (_row(p.at, p.kind, p.name, p.guid) for p in a.providers)
    return _section("Event providers", "Kind|Name|GUID", rows)


def rpcs(a: Analysis) -> Section:
    rows = (
        _row(r.at, r.name, r.direction, "reliable" if r.reliable else "unreliable", r.validation)
        for r in sorted(a.unreal.rpcs, key=lambda r: r.direction != "Server")
    )
    return _section("RPCs", "RPC|Runs on|Delivery|Validation", rows)


def unreal(a: Analysis) -> list[Section]:
    graph = a.unreal
    modules = (_row(Cite(m.file), m.name, m.kind, some(m.depends, 30)) for m in graph.modules)
    replicated = (
        _row(r.at, r.name, r.notify, r.condition, "yes" if r.registered else "no DOREPLIFETIME")
        for r in graph.replicated
    )
    types = (_row(t.at, t.name, t.kind, t.base, t.module) for t in graph.types)
    presence = {True: "present", False: "missing", None: "outside the project"}
    assets = (_row(each.at, each.path, presence[each.present]) for each in graph.assets)
    config = (_row(c.at, c.name, c.bound_type, some(c.keys)) for c in graph.config)
    return [
        _section("Modules and targets", "Name|Kind|Depends on", modules),
        rpcs(a),
        _section("Replicated properties", "Property|Notify|Condition|Registered", replicated),
        _section("Reflected types", "Type|Macro|Base|Module", types),
        _section("Asset references", "Asset|State", assets),
        _section("Config", "Section|Class|Keys", config),
    ]


def findings(a: Analysis) -> Section:
    rows = (
        _row(Cite(f.file, f.line), f.severity, f.bug_class, f.function, f.message)
        for f in a.findings
    )
    return _section("Findings", "Severity|Class|Function|Message", rows)


def exposures(a: Analysis) -> Section:
    rows = (
        Row((e.category, spoken(e.chain), e.role, some(e.checks) or "none seen"), e.chain)
        for e in a.exposures
    )
    text = (
        "Chains of calls from untrusted entry points. They do not show that the data flows there."
    )
    return _section("Sensitive calls within reach", "Kind|Chain|Entry|Checks", rows, text)


def weak_boundaries(a: Analysis) -> Section:
    rows = [
        _row(d.at, d.name or d.kind, f"open to {d.open_to}")
        for d in a.devices
        if "everyone:" in d.open_to or "anonymous:" in d.open_to
    ]
    rows += [
        _row(r.at, r.name, f"a server RPC with validation: {r.validation}")
        for r in a.unreal.rpcs
        if r.direction == "Server" and r.validation != "checked"
    ]
    rows += [
        _row(Cite(i.file, i.line), i.name, "takes raw user pointers from any handle")
        for i in a.ioctls
        if (i.method, i.access) == ("METHOD_NEITHER", "FILE_ANY_ACCESS")
    ]
    return _section("Boundaries to review", "Name|Why", rows)


def hotspots(spots: Sequence[Hotspot]) -> list[Section]:
    return [
        _section(
            title,
            "Severity|What|Chain",
            (
                Row((s.severity, s.summary, spoken(s.chain)), s.chain)
                for s in spots
                if s.kind == kind
            ),
            text,
        )
        for kind, (title, text) in _HOTSPOTS.items()
    ]


def focused_hotspots(spots: Sequence[Hotspot], focus: str) -> tuple[Section, ...]:
    """Those that have the most of the focus's words in their kind, summary or chain."""
    words = set(re.findall(r"[\w./:-]{3,}", focus.lower())) - {"the", "and", "for"}

    def score(spot: Hotspot) -> int:
        places = (f"{step.file} {step.function}" for step in spot.chain)
        text = " ".join([spot.kind, spot.kind.replace("-", ""), spot.summary, *places]).lower()
        return sum(word.removesuffix("s") in text for word in words)

    best = max(map(score, spots), default=0)
    note = Section(
        "Focus", text="" if best else f"Nothing matches {focus!r}, so everything is shown."
    )
    return note, *hotspots([spot for spot in spots if score(spot) == best])


def targets(a: Analysis) -> Section:
    rows = (_row(t.at, t.score, t.at.function, "; ".join(t.reasons)) for t in a.targets)
    return _section("What to fuzz first", "Score|Function|Why", rows)


def changes(a: Analysis) -> Section:
    rows = (Row((c.what, c.how, c.name, c.file)) for c in a.changes)
    text = f"Since {a.previous}{'.' if a.changes else ': none.'}" if a.previous else ""
    return Section("Changes", ("What", "How", "Name", "File"), tuple(rows), text)


def skipped(a: Analysis) -> Section:
    ordered = sorted(a.skipped.items(), key=lambda pair: pair[1] in FOREIGN)
    return _section("Left out", "Path|Why", map(Row, ordered))


def contributed(a: Analysis) -> Section:
    rows = (Row((claim.text,), claim.chain) for claim in a.contributed)
    text = "From other plugins. Their citations were verified; their reasoning was not."
    return _section("Further observations", "Observation", rows, text)


def conclusions(a: Analysis) -> Section:
    rows = (Row((claim.text,), claim.chain) for claim in (a.model.conclusions if a.model else ()))
    text = "A model's conclusions. The numbers are the observations that each rests on."
    return _section("Synthesis", "Conclusion", rows, text)


def observations(a: Analysis) -> Section:
    held, unreviewed = (a.model.observations, a.model.unreviewed) if a.model else ((), ())
    rows = [Row((f"[{n}] {claim.text}",), claim.chain) for n, claim in enumerate(held, 1)]
    rows += [Row((f"[not reviewed] {claim.text}",), claim.chain) for claim in unreviewed]
    text = "A model's reading. Its citations were verified; its reasoning only by a model."
    return _section("Model observations", "Observation", rows, text)


def model_summary(run: ModelRun) -> str:
    states = _tally(shard.state for shard in run.shards) or "none"
    beyond = f", {run.left_out:,} beyond max_total_shards" if run.left_out else ""
    reviewer = "" if run.reviewer == run.worker else f", reviewed by {run.reviewer}"
    tokens = counted(run.usage.input_tokens + run.usage.output_tokens, "token")
    return f"Shards for {run.worker}{reviewer}: {states}{beyond}; {tokens}"


def shards(a: Analysis) -> Section:
    if a.model is None:
        return Section("Shards")
    rows = (Row((s.name, s.state, f"{s.lines:,}", some(s.files))) for s in a.model.shards)
    text = ". ".join([model_summary(a.model), *a.model.problems]) + "."
    return _section("Shards", "Shard|State|Lines|Files", rows, text)


def verification(a: Analysis) -> Section:
    rows = (Row((each.claim.text, each.reason)) for each in a.rejected)
    checked = counted(a.claims_checked, "claim")
    text = f"{checked} checked against the source, {len(a.rejected):,} unsupported."
    return Section("Claim verification", ("Unsupported claim", "Why"), tuple(rows), text)
