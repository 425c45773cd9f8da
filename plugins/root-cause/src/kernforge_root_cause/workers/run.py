"""Workers read the leading suspects; what passes the gate and the reviewer joins the ranking."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import frozen

from kernforge import KernforgeError, log
from kernforge.app import App
from kernforge.asking import Asker
from kernforge.chat import Model, ModelError, Usage
from kernforge_root_cause import words
from kernforge_root_cause.code import Code
from kernforge_root_cause.explain import Candidate, Reason
from kernforge_root_cause.symptom import Symptom
from kernforge_root_cause.workers import gate
from kernforge_root_cause.workers.questions import Hypothesis, Questions, Verdict, excerpts

SUSPECTS = 24
REVIEWED = "the reviewer disagrees: "
_MOST_SHARDS = 8
_MOST_LINES = 600
_CONTEXT_TOKENS_A_LINE = 50  # a line takes about 12; the rest is for the symptom and the answer
_MOST_REQUESTED = 6

# Functions by their numbers, each with the line to look at first.
Shard = dict[int, int]


@frozen
class Rejection:
    file: str
    line: int
    cause: str
    reason: str


@frozen
class ModelRun:
    """What models did. With `problems`, some suspects were not read or not reviewed."""

    worker: str
    reviewer: str
    shards: int
    accepted: int
    rejected: tuple[Rejection, ...]
    problems: tuple[str, ...]
    requests: int
    usage: Usage


def team(app: App, symptom: Symptom) -> Team | None:
    try:
        worker, reviewer = app.model("analysis_worker"), app.model("analysis_reviewer")
    except KernforgeError as error:
        log.warning(f"going on without a model: {error}")
        return None
    return Team(app, symptom, worker, reviewer or worker) if worker else None


class Team:
    def __init__(self, app: App, symptom: Symptom, worker: Model, reviewer: Model) -> None:
        self._worker, self._reviewer = worker, reviewer
        self._asker = Asker(app)
        self._questions = Questions(self._asker, symptom)
        context = min(worker.context_tokens, reviewer.context_tokens)
        self._lines = max(20, min(_MOST_LINES, context // _CONTEXT_TOKENS_A_LINE))
        self._shards = 0
        self._accepted: dict[Hypothesis, Verdict] = {}
        self._rejected: list[Rejection] = []
        self._problems: list[str] = []

    def search_terms(self, code: Code) -> list[str]:
        """English words for the symptom; only those that the source has."""
        try:
            terms = self._questions.terms(self._worker)
        except ModelError as error:
            self._problems.append(str(error))
            return []
        known = {part for name in code.users for part in words.parts(name)}
        return [term for term in terms if (parts := words.parts(term)) and known.issuperset(parts)]

    def refine(
        self, code: Code, suspects: Mapping[int, Candidate], notes: Sequence[str]
    ) -> list[Candidate]:
        """The suspects again, led by the causes that held."""
        found = self._propose(code, self._plan(code, suspects), suspects, notes)
        requested = self._review(code, found, {})
        if requested:
            self._follow_up(code, requested)
        accepted: dict[int, Candidate] = {}
        for hypothesis in self._distinct():
            number = gate.function(code, hypothesis.fault)
            if number not in accepted:
                accepted[number] = self._candidate(code, hypothesis, suspects.get(number))
        rest = [each for number, each in suspects.items() if number not in accepted]
        # A stack or a finding that agrees with another clue outweighs a model's reading.
        return sorted([*accepted.values(), *rest], key=lambda each: each.confidence != "high")

    def report(self) -> ModelRun:
        return ModelRun(
            self._worker.name,
            self._reviewer.name,
            self._shards,
            len(self._accepted),
            tuple(self._rejected),
            tuple(dict.fromkeys(self._problems)),
            self._asker.requests,
            self._asker.usage,
        )

    def _plan(self, code: Code, suspects: Mapping[int, Candidate]) -> list[Shard]:
        """A suspect is read with the functions of its chain: callers, and users of its state."""
        shards: list[Shard] = []
        for number, suspect in suspects.items():
            if any(number in shard for shard in shards):
                continue
            steps = {
                code.index.function_at(step.file, step.line): step.line for step in suspect.chain
            }
            near = {n: line for n, line in list(steps.items())[-3:] if n is not None}
            group = near | {number: suspect.line}
            roomy = (each for each in shards if _size(code, each | group) <= self._lines)
            if (shard := next(roomy, None)) is not None:
                shard |= group
            elif len(shards) < _MOST_SHARDS:
                shards.append(group)
        return shards

    def _propose(
        self,
        code: Code,
        shards: Sequence[Shard],
        suspects: Mapping[int, Candidate],
        notes: Sequence[str],
    ) -> list[Sequence[Hypothesis]]:
        def read(job: tuple[Shard, int]) -> Sequence[Hypothesis]:
            shard, lines = job
            known = [suspects[number] for number in shard if number in suspects]
            clues = [f"{s.function}: {r.note}" for s in known for r in s.reasons[:2]]
            source = excerpts(code, shard, lines)
            return self._questions.hypotheses(self._worker, [*notes, *clues], source)

        self._shards += len(shards)
        jobs = [(shard, self._lines) for shard in shards]
        answers = self._asker.each(self._worker, "Reading suspects", read, jobs)
        again = {i for i, answer in enumerate(answers) if _is_pressure(answer)}
        halves = [(half, self._lines // 2) for i in sorted(again) for half in _halves(shards[i])]
        answers = [answer for i, answer in enumerate(answers) if i not in again]
        answers += self._asker.each(self._worker, "Reading smaller shards", read, halves)
        return [self._gated(code, answer) for answer in answers]

    def _gated(self, code: Code, answer: Sequence[Hypothesis] | ModelError) -> list[Hypothesis]:
        if isinstance(answer, ModelError):
            self._problems.append(str(answer))
            return []
        faults = {hypothesis: gate.fault(code, hypothesis) for hypothesis in answer}
        for hypothesis in filter(faults.get, faults):
            self._reject(hypothesis, faults[hypothesis])
        return [hypothesis for hypothesis, fault in faults.items() if not fault]

    def _review(
        self, code: Code, groups: Sequence[Sequence[Hypothesis]], more: Mapping[Hypothesis, Shard]
    ) -> dict[Hypothesis, Shard]:
        """Returns the further functions that the reviewer needs to see; with `more`, it has."""

        def review(group: Sequence[Hypothesis]) -> dict[int, Verdict]:
            shown = {n: at for h in group for n, at in (more.get(h, {}) | _cited(code, h)).items()}
            source = excerpts(code, shown, self._lines)
            return self._questions.verdicts(self._reviewer, group, source)

        groups = list(filter(None, groups))
        answers = self._asker.each(self._reviewer, "Reviewing causes", review, groups)
        requested = {}
        for group, answer in zip(groups, answers, strict=True):
            if isinstance(answer, ModelError):
                self._problems.append(str(answer))
            for position, hypothesis in enumerate(group):
                verdict = None if isinstance(answer, ModelError) else answer.get(position)
                if verdict is None:
                    self._reject(hypothesis, "it was not reviewed")
                elif verdict.verdict == "accept":
                    self._accepted[hypothesis] = verdict
                elif not more and (wanted := _requested(code, verdict)):
                    requested[hypothesis] = wanted
                else:
                    self._reject(hypothesis, f"{REVIEWED}{verdict.reason}")
        return requested

    def _follow_up(self, code: Code, requested: Mapping[Hypothesis, Shard]) -> None:
        """Once: the functions asked for are shown to the reviewer, and searched for causes too."""
        wanted = {number: line for shard in requested.values() for number, line in shard.items()}
        fresh = self._propose(code, [dict(list(wanted.items())[: 2 * _MOST_REQUESTED])], {}, ())
        unseen = [[h for h in group if h not in requested] for group in fresh]
        self._review(code, [*([each] for each in requested), *unseen], requested)

    def _distinct(self) -> list[Hypothesis]:
        levels = ("high", "medium", "low")
        found = sorted(self._accepted, key=lambda h: levels.index(self._accepted[h].confidence))
        try:
            if len(found) > 1:
                return [found[each[0]] for each in self._questions.clusters(self._reviewer, found)]
        except ModelError as error:
            self._problems.append(str(error))
        return found

    def _candidate(self, code: Code, found: Hypothesis, suspect: Candidate | None) -> Candidate:
        verdict, fault = self._accepted[found], gate.step(code, found.fault)
        reason = Reason("model", 0, f"accepted by {self._reviewer.name}: {verdict.reason}")
        backed = suspect.confidence if suspect else "low"
        # High confidence takes clues that no model supplied.
        capped = (
            "medium" if verdict.confidence == "high" and backed == "low" else verdict.confidence
        )
        return Candidate(
            fault.file,
            fault.function,
            fault.line,
            "high" if backed == "high" else capped,
            suspect.score if suspect else 0,
            found.cause,
            tuple(gate.step(code, place) for place in found.chain),
            found.out_of_range_case,
            found.probe,
            found.disproof,
            (reason, *(suspect.reasons if suspect else ())),
        )

    def _reject(self, found: Hypothesis, reason: str) -> None:
        self._rejected.append(Rejection(found.fault.file, found.fault.line, found.cause, reason))


def _size(code: Code, shard: Shard) -> int:
    return sum(code.symbols[number].end_line - code.symbols[number].line + 1 for number in shard)


def _halves(shard: Shard) -> list[Shard]:
    items, middle = list(shard.items()), len(shard) // 2
    return [dict(half) for half in (items[:middle], items[middle:]) if half]


def _is_pressure(answer: object) -> bool:
    return isinstance(answer, ModelError) and answer.smaller_may_help


def _cited(code: Code, found: Hypothesis) -> Shard:
    return {gate.function(code, place): place.line for place in (*found.chain, found.fault)}


def _requested(code: Code, verdict: Verdict) -> Shard:
    names = verdict.evidence_requests if verdict.verdict == "needs_evidence" else ()
    numbers = [number for name in names for number in code.named(name.strip().rstrip("()"))]
    return {number: code.symbols[number].line for number in numbers[:_MOST_REQUESTED]}
