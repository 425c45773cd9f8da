"""A run in words. One outline serves the terminal and `report.md`."""

from __future__ import annotations

import locale
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import click

from kernforge.app import App
from kernforge.markdown import escape
from kernforge.output import badge, counted, plain, table
from kernforge_fuzz.model import Crash, Native, Run, Scenario
from kernforge_fuzz.requests import FuzzSettings

_SHOWN_SCENARIOS, _SHOWN_OBSERVATIONS, _SHOWN_NAMES = 3, 12, 6
_KOREAN = {
    "Conclusion": "결론",
    "Native run": "네이티브 실행",
    "Stand-ins": "대체 선언",
    "Risk score table": "위험 점수표",
    "Top predicted problems": "예상되는 주요 문제",
    "Source-derived attack surface": "소스에서 도출한 공격 표면",
    "Files": "파일",
    "Next": "다음 단계",
}


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


class Entry(NamedTuple):
    """A titled list of facts. Those with no value are left out."""

    title: str
    facts: Mapping[str, str]


Part = str | Table | Entry


def uses_korean(app: App) -> bool:
    names = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    system = next(filter(None, names), locale.getlocale()[0] or "")
    return app.settings.get(FuzzSettings).language == "system" and system.lower().startswith(
        ("ko_", "korean")
    )


def terminal(run: Run, app: App) -> str:
    return render(_translated(_outline(run, whole=False), app))


def render(sections: Mapping[str, Sequence[Part]]) -> str:
    blocks = []
    for heading, parts in sections.items():
        lines = "\n".join(filter(None, map(_terminal_part, parts))).splitlines()
        if lines:
            blocks.append(
                "\n".join([click.style(heading, bold=True), *(f"  {line}" for line in lines)])
            )
    return "\n\n".join(blocks)


def _terminal_part(part: Part) -> str:
    if isinstance(part, Table):
        rows = [[_cell(plain(str(cell))) for cell in row] for row in part.rows]
        return table(part.headings, rows) if rows else ""
    if isinstance(part, Entry):
        facts = [(f"  {name}", plain(value)) for name, value in part.facts.items() if value]
        return f"{click.style(plain(part.title), fg='yellow')}\n{table((), facts)}"
    return plain(part)


def _cell(text: str) -> str:
    return (
        badge(text) if text in ("critical", "high", "medium", "low", "passed", "failed") else text
    )


def markdown(run: Run, app: App) -> str:
    blocks = [f"# Fuzzing {escape(run.target_signature)}"]
    for heading, parts in _translated(_outline(run, whole=True), app).items():
        if texts := list(filter(None, map(_markdown_part, parts))):
            blocks += [f"## {heading}", *texts]
    return "\n\n".join(blocks) + "\n"


def _markdown_part(part: Part) -> str:
    if isinstance(part, Table):
        rows = [[escape(str(cell)) for cell in row] for row in (part.headings, *part.rows)]
        rows.insert(1, ["---"] * len(part.headings))
        return "\n".join(f"| {' | '.join(row)} |" for row in rows) if part.rows else ""
    if isinstance(part, Entry):
        facts = (f"- {name}: {escape(value)}" for name, value in part.facts.items() if value)
        return f"### {escape(part.title)}\n\n" + "\n".join(facts)
    return escape(part)


def _translated(sections: dict[str, list[Part]], app: App) -> dict[str, list[Part]]:
    return (
        {_KOREAN[name]: parts for name, parts in sections.items()} if uses_korean(app) else sections
    )


def _outline(run: Run, whole: bool) -> dict[str, list[Part]]:
    way = (
        "The harness calls" if run.entry_kind in ("direct", "callback") else "Input arrives through"
    )
    scenarios = run.scenarios[: None if whole else _SHOWN_SCENARIOS]
    risks = [
        (s.score, s.severity, s.bug_class, f"{s.file}:{s.line}", s.finding_id)
        for s in run.scenarios
    ]
    return {
        "Conclusion": [run.summary, f"{way} {' > '.join(run.call_chain)}."],
        "Native run": list(_native(run.native, whole)) if run.native else [],
        "Stand-ins": list(_stand_ins(run.native, whole)) if run.native else [],
        "Risk score table": [Table(("score", "severity", "class", "where", "finding"), risks)],
        "Top predicted problems": [_scenario(each) for each in scenarios],
        "Source-derived attack surface": list(_surface(run, whole)),
        "Files": list(run.artifacts.values()) if whole else [run.artifacts.get("report.md", "")],
        "Next": list(run.next_steps),
    }


def _scenario(scenario: Scenario) -> Entry:
    values = (f"{name} = {_number(value)}" for name, value in scenario.counterexample.items())
    return Entry(
        f"{scenario.bug_class} at {scenario.file}:{scenario.line}: {scenario.message}",
        {
            "predicates": " && ".join(each.text for each in scenario.predicates),
            "counterexample": ", ".join(values),
            "branch delta": scenario.branch_delta,
            "call chain": " > ".join(scenario.call_chain),
            "fix": scenario.fix,
        },
    )


def _number(value: object) -> str:
    return f"{value:#x}" if isinstance(value, int) and value > 4096 else str(value)


def _native(native: Native, whole: bool) -> Iterator[Part]:
    if native.executions:
        covered = sum(len(each.covered) for each in native.coverage)
        lines = covered + sum(len(each.missed) for each in native.coverage)
        yield (
            f"{native.status}: {counted(native.executions, 'input')}, "
            f"{native.executions_per_second:,} a second; {covered:,} of {lines:,} built lines ran"
        )
    yield from (f"blocked ({each.failure}): {each.message}" for each in native.blockers)
    doubtful = [crash for crash in native.crashes if not crash.plausible]
    yield from (_crash(crash) for crash in native.crashes if crash.plausible)
    yield from map(_crash, doubtful[: None if whole else _SHOWN_SCENARIOS])
    yield from native.caveats


def _crash(crash: Crash) -> Entry:
    calls = {
        f"call {number}": ", ".join(
            f"{key.replace('_', ' ')} {_number(v)}" for key, v in call.items()
        )
        for number, call in enumerate(crash.calls if crash.plausible else (), 1)
    }
    return Entry(
        f"{'spurious ' * (not crash.plausible)}{crash.bug_class} "
        f"at {crash.file}:{crash.line}: {crash.message}",
        {
            "in doubt": crash.doubt,
            "stack": " < ".join(f"{frame.function}:{frame.line}" for frame in crash.stack),
            **calls,
            "input": crash.input,
            "sanitizer": crash.report,
            "finding": crash.finding_id,
        },
    )


def _stand_ins(native: Native, whole: bool) -> Iterator[Part]:
    if whole:
        rows = [(each.name, each.kind, each.failure, each.detail) for each in native.stand_ins]
        yield Table(("name", "kind", "build failure", "detail"), rows)
        return
    for kind, count in Counter(each.kind for each in native.stand_ins).items():
        names = [each.name for each in native.stand_ins if each.kind == kind][:_SHOWN_NAMES]
        more = f" and {count - len(names)} more, in report.md" * (count > len(names))
        yield f"{kind}: {', '.join(names)}{more}"


def _surface(run: Run, whole: bool) -> Iterator[Part]:
    codes = [each for each in run.ioctl_spec if whole or each.reaches_target]
    most = None if whole else _SHOWN_OBSERVATIONS
    yield Table(
        ("control code", "value", "method"),
        [(c.name, f"{c.code:#x}", c.method) for c in codes[:most]],
    )
    rows = [
        (each.kind, f"{each.function}:{each.line}", each.text if whole else each.text[:90])
        for each in run.code_observations[:most]
    ]
    yield Table(("kind", "where", "source"), rows)
