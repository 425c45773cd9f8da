"""Whether a rule's conditions hold for an event, and why."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from kernforge import git, globs
from kernforge.app import App
from kernforge.categories import C_SUFFIXES, Categories
from kernforge.contracts import Event
from kernforge.records import FINDINGS, Finding
from kernforge.storage import Query
from kernforge_policy.failures import OpenFailures
from kernforge_policy.model import private_folder, time_after
from kernforge_policy.rules import Match, searcher
from kernforge_policy.settings import PolicySettings

_CITED = 3
_TEXT_ARGUMENTS = ("prompt", "command", "output", "error", "path", "branch", "source", "agent_type")
_RISK_WORDS = {
    "windows": ("bcdedit", "verifier"),
    "signing": ("signtool", "symchk"),
    "driver": ("fltmc", ".sys"),
}


def open_failures(app: App) -> OpenFailures:
    recent = time_after(-24 * app.settings.get(PolicySettings).hook_evidence_days)
    return OpenFailures(app.storage, private_folder(app) / "failures-1.sqlite", recent)


class Facts:
    """What rules can ask about one event. Nothing is looked up until a rule asks."""

    def __init__(self, app: App, event: Event) -> None:
        self._app = app
        self._event = event

    def reasons(self, match: Match) -> list[str] | None:
        """Why every condition holds, or None if one does not."""
        because: list[str] = []
        for reasons in self._conditions(match):
            if not reasons:
                return None
            because += reasons
        return because

    def _conditions(self, match: Match) -> Iterator[list[str]]:
        """The reasons for each condition that the rule has, cheapest first."""
        event, argument = self._event, self._argument
        tests: tuple[tuple[str, Sequence[str], _Test, Callable[[], Iterable[str]]], ...] = (
            ("tool", match.tool_names, _equals, lambda: [event.tool]),
            ("provider", match.providers, _equals, lambda: argument("provider")),
            ("model", match.models, _equals, lambda: argument("model")),
            ("trigger", match.triggers, _equals, lambda: argument("trigger")),
            ("command", match.commands_regex, _searches, lambda: argument("command")),
            ("risk tag", match.risk_tags, _equals, self._risk_tags),
            ("text", match.contains_text, _contains, self._texts),
            ("changed file", match.changed_files, _fits, lambda: self._changed),
            ("path", match.paths, _fits, lambda: [*self._paths, *argument("path")]),
            ("branch", match.branches, _fits, self._branches),
        )
        for name, wanted, test, values in tests:
            if wanted:
                found = next((each for each in values() if each and test(wanted, each)), None)
                yield [f"{name}: {found:.200}"] if found else []
        if match.interactive is not None:
            interactive = event.arguments.get("interactive", sys.stderr.isatty())
            holds = interactive == match.interactive
            yield [f"interactive: {str(interactive).lower()}"] * holds
        if match.file_tags:
            yield self._tagged_file(match.file_tags)
        if match.finding_statuses:
            yield self._findings(match.finding_statuses)
        if _asks_about_evidence(match):
            yield self._evidence(match)

    def _argument(self, name: str) -> list[str]:
        value = self._event.arguments.get(name)
        values = [str(each) for each in value] if isinstance(value, list | tuple) else [value]
        if name == "command" and len(values) > 1:
            return [" ".join(map(str, values))]
        return [each for each in values if isinstance(each, str)]

    def _texts(self) -> list[str]:
        return [self._event.text, *(t for name in _TEXT_ARGUMENTS for t in self._argument(name))]

    def _risk_tags(self) -> list[str]:
        command = " ".join(self._argument("command"))
        return [tag for tag, words in _RISK_WORDS.items() if _contains(words, command)]

    def _branches(self) -> list[str]:
        if "branch" in self._event.arguments:
            return self._argument("branch")
        return [git.branch(self._app.workspace.root)]

    def _inside(self, path: str) -> str:
        workspace = self._app.workspace
        return workspace.relative(os.path.normpath(workspace.root / path.replace("\\", "/")))

    @cached_property
    def _changed(self) -> list[str]:
        return [self._inside(path) for path in self._event.changed_files]

    @cached_property
    def _paths(self) -> list[str]:
        return [*map(self._inside, self._argument("path")), *self._changed]

    @cached_property
    def _file_tags(self) -> dict[str, str]:
        """For each tag, the first file that has it."""
        categories = Categories(self._app.workspace.root)
        first: dict[str, str] = {}
        for path in self._paths:
            tags = list(categories.of([path]))
            suffix = PurePosixPath(path).suffix.lower()
            tags += ["cpp"] * (suffix in C_SUFFIXES) + ["go"] * (suffix == ".go")
            if "kernel" in path.lower() or ("driver" in tags and suffix in (*C_SUFFIXES, ".sys")):
                tags.append("kernel")
            first = dict.fromkeys(tags, path) | first
        return first

    def _tagged_file(self, wanted: Sequence[str]) -> list[str]:
        tagged = self._file_tags.items()
        return [f"{tag} file: {path}" for tag, path in tagged if _equals(wanted, tag)]

    def _findings(self, statuses: Sequence[str]) -> list[str]:
        labels = tuple(f"status:{status.strip().lower()}" for status in statuses)
        paths = {path.lower() for path in self._paths}
        records = self._app.storage.find(Query(FINDINGS, any_labels=(labels,))) if paths else []
        return [
            f"finding {each.id}: {each.status} {each.slug} at {each.file}:{each.line}"
            for each in map(Finding.of, records)
            if paths & {each.file.lower(), *(step.file.lower() for step in each.trace)}
        ][:_CITED]

    @cached_property
    def _failures(self) -> OpenFailures:
        return open_failures(self._app)

    def _evidence(self, match: Match) -> list[str]:
        needed = max(1, min(match.min_evidence_matches or 1, 1 << 20))
        found = self._failures.find(match, max(needed, _CITED))
        if match.has_recent_failed_evidence is False:
            return ["no recent failed evidence"] * (len(found) < needed)
        if len(found) < needed:
            return []
        return [f"failure {each.id}: {each.summary}" for each in found[:_CITED]]


def _asks_about_evidence(match: Match) -> bool:
    return any(
        (
            match.has_recent_failed_evidence is not None,
            match.evidence_categories,
            match.evidence_subjects,
            match.evidence_tags,
            match.evidence_outcomes,
            match.evidence_severities,
            match.signal_classes,
            match.min_evidence_risk_score,
            match.min_evidence_matches,
            match.max_evidence_age_hours is not None,
        )
    )


_Test = Callable[[Sequence[str], str], bool]


def _equals(wanted: Sequence[str], value: str) -> bool:
    return value.strip().casefold() in (each.strip().casefold() for each in wanted)


def _contains(wanted: Sequence[str], value: str) -> bool:
    return any(each.strip().casefold() in value.casefold() for each in wanted)


def _searches(wanted: Sequence[str], value: str) -> bool:
    return any(searcher(each)(value.strip().encode(errors="replace")) for each in wanted)


def _fits(wanted: Sequence[str], value: str) -> bool:
    return globs.matches(wanted, [value])
