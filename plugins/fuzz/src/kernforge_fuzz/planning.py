"""Reads the source and writes a run's plan, harness, dictionary and seeds. Nothing is executed."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import write_atomic
from kernforge.ids import dated_id
from kernforge.records import FINDINGS, Finding
from kernforge.serial import write_json
from kernforge.storage import Query, now
from kernforge_fuzz import harness, inputs, scenarios, seeds, store, surface
from kernforge_fuzz.inputs import Call
from kernforge_fuzz.model import ControlCode, Run, ScanMode, Scenario
from kernforge_fuzz.native.build import HARNESS
from kernforge_fuzz.requests import FuzzRequest
from kernforge_fuzz.targets import Target, find_target
from kernforge_scan.analysis import Analysis, analyze
from kernforge_source.loading import load_program
from kernforge_source.program import Program

MAX_OBSERVATIONS = 200


class Plan(NamedTuple):
    run: Run
    target: Target
    findings: Sequence[Finding]


class Source(NamedTuple):
    """The workspace as one set of macros and header folders shows it. Paths are from its root."""

    app: App
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()

    def directories(self) -> list[Path]:
        return [self.app.workspace.root / each for each in self.include_dirs]

    def program(self, file: str = "") -> Program:
        root = self.app.workspace.root
        paths = [root / file] if file and not (root / file).is_relative_to(root) else []
        with self.app.executor() as executor:
            return load_program(
                self.app,
                executor,
                paths=paths,
                defines=self.defines,
                include_dirs=self.directories(),
            )

    def target(self, name: str, file: str) -> Target:
        absolute = (self.app.workspace.root / file).as_posix() if file else ""
        return find_target(self.program(file), name, absolute)

    def scan(self, files: Sequence[str] = ()) -> Analysis:
        paths = [Path(file) for file in files]
        return analyze(self.app, paths, defines=self.defines, include_dirs=self.directories())

    def scan_around(self, target: Target) -> Analysis:
        symbols = target.program.symbols
        return self.scan(
            sorted({symbols[number].file for number in (*target.chain, *target.below)})
        )


def plan_request(app: App, request: FuzzRequest) -> Plan:
    name, file, candidate = _wanted(app, request)
    source = Source(app, request.defines, existing_paths(app, request.include_dirs))
    target = source.target(name, file)
    analysis = None
    if request.source_scan != "off":
        outside = not Path(target.symbol.file).is_relative_to(app.workspace.root)
        analysis = (
            source.scan()
            if request.source_scan == "full" and not outside
            else source.scan_around(target)
        )
    plan = make_plan(
        source, target, analysis, request.source_scan, candidate.id if candidate else ""
    )
    slug = candidate.slug if candidate else plan.run.source_matcher_slug
    query = request.query or request.file or request.candidate_id
    return plan._replace(run=evolve(plan.run, target_query=query, source_matcher_slug=slug))


def _wanted(app: App, request: FuzzRequest) -> tuple[str, str, Finding | None]:
    name, _, path = (part.strip() for part in request.query.partition("@"))
    if request.candidate_id:
        if name or path or request.file:
            raise KernforgeError("--from-candidate names the function and its file: give neither")
        listing = "source-scan list"
        finding = Finding.of(
            store.find_record(app, FINDINGS, request.candidate_id, "finding", listing)
        )
        return finding.function, finding.file, finding
    if path and request.file:
        raise KernforgeError("give the file once: as @PATH or with --file")
    if not (name or path or request.file):
        raise KernforgeError("name a function, a file (@PATH) or a finding (--from-candidate ID)")
    return name, _existing(app, path or request.file) if path or request.file else "", None


def existing_paths(app: App, typed: Sequence[str]) -> tuple[str, ...]:
    return tuple(_existing(app, each) for each in typed)


def _existing(app: App, typed: str) -> str:
    path = app.workspace.resolve(typed.replace("\\", "/"))
    if not path.exists():
        raise KernforgeError(f"{typed} does not exist")
    return app.workspace.relative(path)


def make_plan(
    source: Source, target: Target, analysis: Analysis | None, mode: ScanMode, first: str = ""
) -> Plan:
    """`first` is the id of a finding to put before the others."""
    app, relative = source.app, source.app.workspace.relative
    id = dated_id("fuzz", datetime.now(UTC))
    codes = surface.control_codes(target)
    dismissed = {
        each.id
        for each in app.storage.find(Query(FINDINGS, labels=("status:source-false-positive",)))
    }
    predicted = sorted(
        scenarios.predict(target, analysis, relative) if analysis else (),
        key=lambda each: (each[0].finding_id != first, -each[0].score),
    )
    solved = [
        (
            evolve(scenario, seed=f"corpus/seed-{number:02}-{scenario.slug}.bin"),
            seeds.solved_call(target, report, codes),
        )
        for number, (scenario, report) in enumerate(predicted, 1)
        if scenario.finding_id == first or scenario.finding_id not in dismissed
    ]
    found = tuple(scenario for scenario, _ in solved)
    symbols = target.program.symbols
    folder = store.folder_of(app, id)
    names = _write_inputs(folder, target, codes, solved)
    run = Run(
        id,
        now(),
        target.symbol.name,
        target.symbol.name,
        f"{target.symbol.name}({', '.join(target.symbol.parameters)})",
        relative(target.symbol.file),
        target.symbol.line,
        target.entry.name,
        target.kind,
        tuple(symbols[number].name for number in target.chain),
        summary="",
        risk_score=max((each.score for each in found), default=0),
        source_scan=mode,
        source_candidate_id=first or (found[0].finding_id if found else ""),
        source_matcher_slug=found[0].slug if found else "",
        defines=source.defines,
        include_dirs=source.include_dirs,
        reachable_symbols=tuple(symbols[number].name for number in target.below),
        scenarios=found,
        code_observations=tuple(surface.observations(target, relative))[:MAX_OBSERVATIONS],
        ioctl_spec=tuple(codes),
        artifacts={name: relative(folder / name) for name in ("report.md", "plan.json", *names)},
    )
    return Plan(run, target, analysis.findings if analysis else ())


def _write_inputs(
    folder: Path,
    target: Target,
    codes: Sequence[ControlCode],
    solved: Sequence[tuple[Scenario, Call]],
) -> list[str]:
    """Returns the names of the files that are worth showing."""
    corpus = {scenario.seed: ([call], scenario.finding_id) for scenario, call in solved}
    for number, call in enumerate(seeds.plain_calls(target, codes), 1):
        corpus[f"corpus/seed-plain-{number:03}.bin"] = [call], "plain"
    for number, calls in enumerate(seeds.crossings(target, codes), 1):
        corpus[f"corpus/seed-crossing-{number:03}.bin"] = calls, "sequence"
    for number, order in enumerate(seeds.sequences(target, codes), 1):
        calls = seeds.sequence_calls(order)
        corpus[f"corpus/seed-sequence-{number:02}.bin"] = calls, "sequence"
        steps = [
            {"name": code.name, **call.described()} for code, call in zip(order, calls, strict=True)
        ]
        write_json(folder / f"corpus/sequences/sequence-{number:02}.json", {"calls": steps})
    for name, (calls, _) in corpus.items():
        write_atomic(folder / name, inputs.encode(calls))
    manifest = [
        {"file": name, "origin": origin, "calls": [call.described() for call in calls]}
        for name, (calls, origin) in corpus.items()
    ]
    write_json(folder / "corpus_manifest.json", {"seeds": manifest})
    write_atomic(folder / HARNESS, harness.harness(target))
    write_atomic(folder / "dict.txt", seeds.dictionary(target))
    if codes:
        write_json(folder / "ioctl_contract.json", {"entry": target.entry.name, "ioctls": codes})
    return [HARNESS, "dict.txt", "corpus_manifest.json", *["ioctl_contract.json"] * bool(codes)]
