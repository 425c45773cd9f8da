"""Adds up the clues. Of each kind only a function's strongest counts, so none can pile up."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from kernforge.programs import find_program
from kernforge.records import Finding
from kernforge_root_cause import clues, history, neighbours, priors
from kernforge_root_cause.clues import Clue, Kind
from kernforge_root_cause.code import Code
from kernforge_root_cause.fulltext import Terms, TextRanking
from kernforge_root_cause.patterns import Match
from kernforge_root_cause.releases import find_window
from kernforge_root_cause.symptom import Symptom

_SEEDS = 5
_BLAMED = 100
_KERNEL_CRASH = re.compile(r"(?i)bsod|blue ?screen|bugcheck")
# Tests and examples repeat a reporter's words, and seldom hold the cause.
_NOT_PRODUCT = re.compile(
    r"(?i)(?:^|/)(?:tests?|testprogs|examples?|samples?|demos?|docs?|benchmarks?)(?:[-_][^/]*)?/"
    r"|(?:^|/)test_[^/]*$|[._](?:test|spec)\.\w+$"
)


class Ranking:
    def __init__(
        self,
        code: Code,
        symptom: Symptom,
        matches: Sequence[Match],
        findings: Sequence[Finding],
        since: str = "",
    ) -> None:
        self._code = code
        stopped = symptom.bugcheck or _KERNEL_CRASH.search(symptom.prose)
        self._kernel = priors.kernel_files(code) if stopped else set()
        self.clues: dict[int, dict[Kind, Clue]] = defaultdict(dict)
        self.text = TextRanking(code, Terms(symptom.prose))
        self._add(Clue("text", number, score, "") for number, score in self.text.scores.items())
        self.stack = list(clues.from_stack(code, symptom.frames))
        self._add(self.stack)
        self._add(clues.from_names(code, symptom))
        self._add(clues.from_messages(code, symptom))
        self._add(priors.from_patterns(code, matches))
        classes = {tag for match in matches for tag in match.pattern.tags}
        for clue in clues.from_findings(code, findings, classes):
            if clue.function in self.clues:  # an unrelated bug is no suspect
                self._add([clue])
        seeds = {number: min(self.score(number), 1.5) for number in self.best(_SEEDS)}
        failing = {clue.function: clue.line for clue in self.stack[:1]}
        self._add(neighbours.from_calls(code, seeds))
        self._add(neighbours.from_state(code, seeds, self.text, failing))
        if since or find_program("git"):
            window = find_window(code.index.root, symptom.text, since)
            changes = history.from_history(code, self.best(_BLAMED), self.text, window)
            self._add(clue for clue in changes if clue.function in self.clues)

    def score(self, number: int) -> float:
        found = self.clues[number]
        total = sum(clue.weight for clue in found.values())
        return total if "stack" in found else total * self._prior(number)

    def best(self, count: int) -> list[int]:
        return sorted(self.clues, key=lambda number: (-self.score(number), number))[:count]

    def _prior(self, number: int) -> float:
        """How likely a function is to hold the bug, whatever the clues say."""
        symbol = self._code.symbols[number]
        prior = 0.5 if _NOT_PRODUCT.search(symbol.file) else 1
        if self._kernel and symbol.file not in self._kernel:
            prior *= 0.5
        # A few lines leave little room for a mistake.
        return prior * math.pow(min((symbol.end_line - symbol.line + 1) / 60, 1), 0.1)

    def _add(self, found: Iterable[Clue]) -> None:
        for clue in found:
            known = self.clues[clue.function].get(clue.kind)
            if known is None or clue.weight > known.weight:
                self.clues[clue.function][clue.kind] = clue
