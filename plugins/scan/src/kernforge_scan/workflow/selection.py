"""Decides which findings a user sees, and what to suggest next."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import get_args

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.records import SEVERITIES, Confidence, Finding
from kernforge_scan.workflow.model import (
    CONFIRMED,
    FALSE_POSITIVE,
    ScanSettings,
    Selection,
    Threshold,
)

_CONFIDENCES = get_args(Confidence)


def known_slug(slug: str, slugs: Collection[str]) -> str:
    wanted = slug.strip().lower()
    if wanted in slugs:
        return wanted
    close = difflib.get_close_matches(wanted, slugs, 1)
    hint = f"did you mean {close[0]}?" if close else "`kernforge source-scan explain` lists them"
    raise KernforgeError(f"there is no rule {slug!r}: {hint}")


def is_noteworthy(finding: Finding) -> bool:
    """Whether it is shown when no flag or setting says otherwise."""
    return finding.confidence != "low" and finding.bug_class != "surface"


class Selector:
    """Checks the request when it is made, so that a typo costs no scan."""

    def __init__(self, app: App, request: Selection, slugs: Collection[str]) -> None:
        settings = app.settings.get(ScanSettings)
        self._request = request
        self._only = {known_slug(slug, slugs) for slug in request.only_slugs}
        self._skip = {known_slug(slug, slugs) for slug in request.skip_slugs}
        self._skip |= {known_slug(slug, slugs) for slug in settings.skip_slugs} - self._only
        self._least = _CONFIDENCES.index(request.min_confidence or settings.min_confidence)
        self.hidden: Counter[str] = Counter()

    def select(self, findings: Iterable[Finding]) -> list[Finding]:
        shown = []
        for finding in findings:
            if cause := self._cause_to_hide(finding):
                self.hidden[cause] += 1
            else:
                shown.append(finding)
        return shown

    def limit(self, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        limit = self._request.limit
        if 0 < limit < len(findings):
            self.hidden["limit"] = len(findings) - limit
            return tuple(findings[:limit])
        return tuple(findings)

    def _cause_to_hide(self, finding: Finding) -> str:
        request = self._request
        if finding.slug in self._skip or (self._only and finding.slug not in self._only):
            return "filter"
        text = "\n".join((finding.file, finding.function, finding.slug, finding.message))
        if request.filter.replace("\\", "/").casefold() not in text.casefold():
            return "filter"
        if finding.status == FALSE_POSITIVE and not request.show_dismissed:
            return "dismissed"
        if finding.bug_class == "surface":
            return "" if request.surface or finding.slug in self._only else "surface"
        unsure = _CONFIDENCES.index(finding.confidence) < self._least
        return "confidence" if unsure and finding.status != CONFIRMED else ""


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (-SEVERITIES.index(f.severity), f.file, f.line, f.id))


def count_failing(findings: Iterable[Finding], threshold: Threshold) -> int:
    severe = () if threshold == "never" else SEVERITIES[SEVERITIES.index(threshold) :]
    return sum(each.severity in severe and each.status != FALSE_POSITIVE for each in findings)


def next_command(app: App, finding: Finding) -> str:
    """Prove the bug if the fuzzer is loaded and has not yet; else check it again once edited."""
    if "fuzz-func" in app.plugins.commands and finding.status != CONFIRMED:
        return f"kernforge fuzz-func --from-candidate {finding.id}"
    return f"kernforge source-scan revalidate {finding.id}"
