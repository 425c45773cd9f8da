"""Results as terminal text. A pack's text is not trusted, so all of it goes through `plain`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kernforge.output import badge, counted, listed, plain, table
from kernforge_corpus.suggestions import quoted

if TYPE_CHECKING:
    from kernforge_corpus.atlas import Atlas, PageList, PageText
    from kernforge_corpus.building.build import Built
    from kernforge_corpus.calls import Neighbors, Paths
    from kernforge_corpus.code import Code
    from kernforge_corpus.diff import Difference
    from kernforge_corpus.evidence import Bundle, EvidencePack
    from kernforge_corpus.lifecycle import Lifecycle
    from kernforge_corpus.ontology import Topics
    from kernforge_corpus.profile import Profile
    from kernforge_corpus.queries import Described, Found
    from kernforge_corpus.records import Function, Page
    from kernforge_corpus.status import Status
    from kernforge_corpus.validate import Report

_ALIKE_GAPS = {
    "the seed (.+) is not in the pack": "seeds not in the pack",
    "no function was selected for the phase (.+)": "phases with no function",
    "the phase (.+) has only inferred functions, and no seed": "phases with no seed",
}


def _report(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[re.sub(r"\s", " ", plain(str(cell))) for cell in row] for row in rows]
    return table(headings, cells) if cells else ""


def _notes(label: str, notes: Iterable[str]) -> str:
    return "\n".join(f"{click.style(f'{label}:', fg='yellow')} {plain(note)}" for note in notes)


def _next(*words: str) -> str:
    """The next command, on the pack as the user named it."""
    named = click.get_current_context().params.get("pack_root")
    line = " ".join(map(quoted, (*words, *(("--pack", named) if named else ()))))
    return f"Next: kernforge corpus {line}"


def _position(page: Page, shown: int, noun: str) -> str:
    if shown == page.total:
        return f"{counted(shown, noun)}."
    if not shown:
        return f"There is nothing at this offset: {counted(page.total, noun)} in all."
    more = f" For more, add --offset {page.next_offset}." if page.next_offset else ""
    return f"{page.offset + 1:,} to {page.offset + shown:,} of {counted(page.total, noun)}.{more}"


def _place(function: Function) -> str:
    """In a corpus, a function's path only repeats its address and name."""
    return function.citation if function.mode == "source" else ", ".join(function.tags)


def _place_heading(functions: Sequence[Function]) -> str:
    return "Source" if functions and functions[0].mode == "source" else "Tags"


def built(result: Built) -> str:
    sizes = f"{counted(result.functions, 'function')}, {counted(result.call_edges, 'call')}"
    skipped = f", {result.skipped:,} skipped" if result.skipped else ""
    head = f"Built {plain(result.pack_root)}: {sizes}{skipped}."
    return _report(head, _notes("warning", result.warnings), _next("status"))


def status(result: Status) -> str:
    manifest, counts = result.manifest, result.counts
    rows = [
        ("Pack", result.pack_root),
        ("Target", manifest.get("target_path") or "unknown"),
        ("Built", manifest.get("generated_at") or "unknown"),
        ("From", result.paths.corpus or f"{manifest.get('source_corpus_root')} (not found)"),
        ("Functions", f"{counts['functions']:,} ({manifest.get('skipped_count', 0)} skipped)"),
        ("Calls", f"{counts['call_edges']:,}"),
        ("Imports", f"{counts['function_imports']:,}"),
        ("Strings", f"{counts['function_strings']:,}"),
        ("Data", f"{counts.get('function_data_refs', 0):,}"),
    ]
    tags = _table(("Tag", "Functions"), ((tag, f"{n:,}") for tag, n in result.tags.items()))
    return _report(_table((), rows), tags, _notes("warning", result.warnings), _next("validate"))


def found(result: Found) -> str:
    words = {"exact_name": "exact name", "text": "name", "fts": "code", "name_regex": "name"}
    rows = [
        (f.ea, f.name, ", ".join(dict.fromkeys(words.get(w, w) for w in f.why_selected)), _place(f))
        for f in result.results
    ]
    return _report(
        _table(("Address", "Function", "Matched", _place_heading(result.results)), rows),
        _position(result, len(rows), "function") if result.total else "No function matches.",
        _notes("warning", result.warnings),
        _next("show", result.results[0].ea) if rows else "",
    )


def details(result: Described) -> str:
    function = result.function
    lists = {
        "Tags": function.tags,
        "Imports": function.imports,
        "Strings": [repr(each) for each in function.strings],
        "Data": [each.target_name or each.target_ea for each in function.data_refs],
    }
    callees = counted(function.callee_count, "callee")
    rows = [
        ("Code", function.citation),
        ("Calls", f"{counted(function.caller_count, 'caller')}, {callees}"),
        *((label, listed(items)) for label, items in lists.items() if items),
    ]
    lines = function.cleaned_excerpt.splitlines()
    return _report(
        click.style(plain(f"{function.name} at {function.ea}"), bold=True),
        _table((), rows),
        plain("\n".join([*lines[:25], "..."] if len(lines) > 25 else lines)),
        _notes("warning", result.warnings),
        _next("code", function.ea),
    )


def code(result: Code) -> str:
    lines = plain(result.text).removesuffix("\n").split("\n")
    numbered = (f"{at:>5}  {line}".rstrip() for at, line in enumerate(lines, result.first_line))
    more = f"Page {result.page} of {result.page_count}." if result.page_count > 1 else ""
    if result.page < result.page_count:
        more += f" For more, add --page {result.page + 1}."
    head = click.style(plain(f"{result.name} at {result.ea}"), bold=True)
    notes = _notes("warning", result.warnings)
    return _report(head, "\n".join(numbered), more, notes, _next("neighbors", result.ea))


def neighbors(result: Neighbors) -> str:
    calls, root = {(edge.src_ea, edge.dst_ea) for edge in result.edges}, result.root_ea

    def relation(ea: str, depth: int) -> str:
        edges = {"callee": (root, ea), "caller": (ea, root)}
        sides = [side for side, edge in edges.items() if edge in calls]
        return ", ".join(sides) or (f"{counted(depth, 'call')} away" if depth else "itself")

    rows = [
        (node.ea, node.name, relation(node.ea, node.depth), _place(node)) for node in result.nodes
    ]
    return _report(
        _table(("Address", "Function", "Relation", _place_heading(result.nodes)), rows),
        _position(result, len(rows), "function"),
        _notes("gap", result.gaps),
        _notes("warning", result.warnings),
        _next("code", root),
    )


def paths(result: Paths) -> str:
    lines = [" -> ".join(step.name for step in path.functions) for path in result.paths]
    ends = f"from {result.source.name} to {result.target.name}"
    more = ". There may be more: raise --max-paths" if result.truncated else ""
    total = f"{counted(len(lines), 'path')} {ends} within {result.max_depth} calls{more}."
    follow = ("evidence", *(step.ea for step in result.paths[0].functions)) if lines else ()
    return _report(
        plain("\n".join(lines)),
        plain(total),
        _notes("note", result.warnings),
        _next(*follow or ("neighbors", result.target.ea, "--direction", "callers")),
    )


def difference(result: Difference) -> str:
    rows = [
        (
            c.change,
            c.name,
            c.ea_b or c.ea_a,
            listed(("code", *c.details) if c.code_changed else c.details, 4),
        )
        for c in result.changes
    ]
    packs = map(click.get_current_context().params.__getitem__, ("pack_root_a", "pack_root_b"))
    follow = rows and not result.code_diff
    return _report(
        ", ".join(f"{number:,} {what}" for what, number in result.counts.items()) + ".",
        _table(("Change", "Function", "Address", "What"), rows),
        plain(result.code_diff),
        _position(result, len(rows), "difference") if len(rows) != result.total else "",
        _notes("warning", result.warnings),
        _next("diff", *packs, "--function", result.changes[0].name) if follow else "",
    )


def lifecycle(result: Lifecycle) -> str:
    rows = []
    for phase in result.phases:
        for at, f in enumerate(phase.functions):
            role = f"inferred: {f.why_selected[-1]}" if f.inference_notes else f.role
            place = f.citation if re.search(r":\d+$", f.citation) else f.ea
            rows.append(("" if at else phase.id, f.name, place, f"{f.confidence:.2f}", role))
    sizes = f"{counted(len(rows), 'function')}, {counted(len(result.edges), 'call')} among them"
    return _report(
        f"{click.style(plain(result.title), bold=True)}: {sizes}",
        _table(("Phase", "Function", "At", "Score", "Role"), rows),
        _notes("uncertain", result.uncertainty_notes),
        _ending(result, [each.ea for each in result.candidates], "ontologies"),
    )


def evidence(result: EvidencePack) -> str:
    names = {function.ea: function.name for function in result.functions}
    rows = [(each.ea, each.name, each.citation) for each in result.functions]
    return _report(
        _table(("Address", "Function", "Artifact"), rows),
        plain("\n".join(f"{names[edge.src_ea]} -> {names[edge.dst_ea]}" for edge in result.edges)),
        _ending(result, list(names), "status"),
    )


def _ending(result: Bundle, eas: Sequence[str], otherwise: str) -> str:
    return _report(
        _notes("gap", _grouped(result.gaps)),
        f"Saved {plain(result.output_path)}" if result.output_path else "",
        _next("code", eas[0]) if eas else _next(otherwise),
    )


def _grouped(gaps: Sequence[str]) -> Iterator[str]:
    """One line for all gaps that differ only in a name."""
    for pattern, label in _ALIKE_GAPS.items():
        if names := [match[1] for gap in gaps if (match := re.fullmatch(pattern, gap))]:
            yield f"{label}: {listed(names)}"
    yield from (gap for gap in gaps if not re.fullmatch("|".join(_ALIKE_GAPS), gap))


def topics(result: Topics) -> str:
    rows = [(t.topic, t.title, t.seeds, "built in" if t.builtin else t.path) for t in result.topics]
    shown = _table(("Topic", "Title", "Seeds", "File"), rows)
    return _report(shown, _next("lifecycle", result.topics[-1].topic))


def atlas(result: Atlas) -> str:
    rows = [(p.filename, p.function_count, p.hub_count, p.gap_count) for p in result.pages]
    return _report(
        f"Wrote {counted(result.page_count, 'page')} to {plain(result.output_dir)}",
        _table(("Page", "Functions", "Hubs", "Gaps"), rows),
        _next("atlas", "process") if result.output_dir.endswith("atlas") else "",
    )


def atlas_files(result: PageList) -> str:
    rows = [(page.filename, f"{page.size:,}", page.last_write_time) for page in result.pages]
    first = [Path(page.filename).stem for page in result.pages[:1]]
    shown = _table(("Page", "Bytes", "Written"), rows)
    return _report(shown, _notes("note", result.warnings), _next("atlas", *first))


def atlas_page(result: PageText) -> str:
    rest = f"The rest is in {result.page.path}" if result.truncated else ""
    return plain(_report(result.markdown.rstrip(), rest))


def validation(report: Report) -> str:
    lines = [
        f"{badge('fail' if issue.severity == 'error' else 'warn')}  "
        + plain(issue.message + (f" ({issue.path})" if issue.path != report.pack_root else ""))
        for issue in report.issues
    ]
    totals = report.summary
    counts = f"{counted(totals.error_count, 'error')}, {counted(totals.warning_count, 'warning')}"
    if report.ok or all(i.path.endswith(".md") for i in report.issues if i.severity == "error"):
        follow = _next("atlas")
    elif all(i.code.startswith("derived") for i in report.issues if i.severity == "error"):
        follow = _next("lifecycle", "TOPIC", "--save")
    else:
        follow = _next("build", "FOLDER", "--overwrite")
    return _report(
        "\n".join(lines), f"{plain(report.pack_root)}: {report.status} ({counts})", follow
    )


def timings(result: Profile) -> str:
    rows = [
        (
            t.operation,
            f"{t.first_ms:,.1f}",
            "" if t.repeated_ms is None else f"{t.repeated_ms:,.1f}",
        )
        for t in result.timings
    ]
    sizes = f"{counted(result.functions, 'function')}, {counted(result.call_edges, 'call')}"
    return _report(sizes, _table(("Operation", "First call, ms", "Later calls, ms"), rows))
