"""Which tables make up each document, and each mode's answer."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import NamedTuple

from attrs import evolve

from kernforge_analysis.model import Analysis, Claim, Row, Section
from kernforge_analysis.reports import sections
from kernforge_analysis.wording import argument

_REPORT_ROWS = 25


class Document(NamedTuple):
    title: str
    sections: list[Section]


def answer(a: Analysis) -> list[Section]:
    """What the mode puts first. The trace, impact and focused performance modes bring their own."""
    if a.answer:
        return _filled(a.answer)
    if a.mode == "performance":
        return _filled(sections.hotspots(a.hotspots)) or [
            Section("Performance", text="No costly call lies on a hot path or under a lock.")
        ]
    untrusted = sections.entries(a, untrusted=True)
    if a.mode == "surface":
        tables = [
            sections.devices(a),
            sections.ioctls(a),
            sections.rpcs(a),
            untrusted,
            sections.providers(a),
        ]
    elif a.mode == "security":
        tables = [sections.findings(a), sections.weak_boundaries(a), sections.exposures(a)]
    else:
        tables = [sections.subsystems(a), untrusted]
    return _filled([*tables, sections.targets(a)])


def documents(a: Analysis) -> dict[str, Document]:
    """By file name, less `.md`. A document with nothing to say is left out."""
    report = [
        sections.overview(a),
        sections.conclusions(a),
        *answer(a),
        sections.observations(a),
        sections.contributed(a),
        sections.changes(a),
        sections.skipped(a),
    ]
    if a.mode in ("map", "surface", "security"):  # other documents hold these tables whole
        report = [
            each if each.title.endswith("observations") else _first_rows(each) for each in report
        ]
    everything = {
        "FINAL_REPORT": (
            "Report",
            [*report, Section("Next", ("Command",), tuple(Row((c,)) for c in next_commands(a)))],
        ),
        "ARCHITECTURE": ("Architecture", [sections.subsystems(a), sections.boundaries(a)]),
        "ENTRYPOINTS": (
            "Entry points",
            [
                sections.entries(a, untrusted=True),
                sections.entries(a, untrusted=False),
                sections.registrations(a),
            ],
        ),
        "IOCTLS": ("IOCTLs", [sections.ioctls(a), sections.devices(a)]),
        "UNREAL": ("Unreal", sections.unreal(a)),
        "SECURITY": (
            "Security",
            [sections.findings(a), sections.weak_boundaries(a), sections.exposures(a)],
        ),
        "PERFORMANCE": ("Performance", sections.hotspots(a.hotspots)),
        "FUZZ_TARGETS": ("Fuzz targets", [_with_commands(sections.targets(a))]),
        "BUILD": ("Build", [sections.builds(a)]),
        "OPERATIONS": ("Operations", [sections.providers(a), sections.skipped(a)]),
        "VERIFICATION": (
            "Verification",
            [sections.verification(a), sections.shards(a), sections.changes(a)],
        ),
    }
    filled = {
        name: Document(title, _filled(tables)) for name, (title, tables) in everything.items()
    }
    return {name: document for name, document in filled.items() if document.sections}


def revised(draft: dict[str, Document], a: Analysis) -> dict[str, Document]:
    """`draft` was made before the verifier ran. Most of it still stands."""
    if a.contributed or a.model:
        return documents(a)
    verification = draft["VERIFICATION"]
    tables = [sections.verification(a), *verification.sections[1:]]
    return draft | {"VERIFICATION": verification._replace(sections=tables)}


def claims(found: dict[str, Document]) -> list[Claim]:
    """Every row that cites the source."""
    rows = (row for document in found.values() for each in document.sections for row in each.rows)
    return list(dict.fromkeys(Claim(" | ".join(row.cells), row.chain) for row in rows if row.chain))


def next_commands(a: Analysis, loaded: Container[str] = ("fuzz-func", "verify")) -> list[str]:
    """`loaded` are the commands that there are. A document may be read anywhere, so it has all."""
    commands = ["kernforge analyze-dashboard"]
    again = repeat_command(a)
    if a.mode == "impact":
        return [*commands, "kernforge verify"] if "verify" in loaded else commands
    if a.mode != "security" and a.targets:
        commands.append(f"{again} --mode security")
    for at in (target.at for target in a.targets[:1]):
        fuzz = _fuzz_command(at.function, at.file) if "fuzz-func" in loaded else ""
        name = argument(at.function, "NAME")
        commands.append(fuzz or f"{again} --mode trace --from {name}")
    return commands


def repeat_command(a: Analysis) -> str:
    """Analyses the same files again."""
    folder = f" --path {argument(a.path, 'DIR')}" if a.path else ""
    return f"kernforge analyze-project{folder}{' --all' if a.everything else ''}"


def _fuzz_command(function: str, file: str) -> str:
    if not file.lower().endswith((".c", ".cc", ".cpp", ".cxx")):
        return ""
    return f"kernforge fuzz-func {argument(function, 'NAME')} --file {argument(file, 'FILE')}"


def _with_commands(targets: Section) -> Section:
    rows = (
        Row((*row.cells, _fuzz_command(row.chain[0].function, row.chain[0].file)), row.chain)
        for row in targets.rows
    )
    text = (
        "A score is the sum of its reasons' points."
        if targets.rows
        else "No function takes untrusted input."
    )
    return Section(targets.title, (*targets.headings, "Command"), tuple(rows), text)


def _filled(tables: Iterable[Section]) -> list[Section]:
    return [each for each in tables if each.rows or each.text]


def _first_rows(section: Section) -> Section:
    if len(section.rows) <= _REPORT_ROWS:
        return section
    text = f"{section.text} The first {_REPORT_ROWS} of {len(section.rows):,}.".strip()
    return evolve(section, rows=section.rows[:_REPORT_ROWS], text=text)
