"""Workers read the shards, the verifier and a reviewer sift their claims, and a model concludes.

Whatever fails, the deterministic analysis stands.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from kernforge import KernforgeError, log
from kernforge.app import App
from kernforge.asking import Asker
from kernforge.chat import Model, ModelError
from kernforge_analysis.claims import Verifier
from kernforge_analysis.model import Analysis, Claim, ModelRun, Rejected, ShardRun
from kernforge_analysis.project import Project
from kernforge_analysis.requests import WorkerSettings
from kernforge_analysis.workers import shards
from kernforge_analysis.workers.questions import Questions
from kernforge_analysis.workers.shards import Shard
from kernforge_source.cache import Cache

_MOST_LINES = 1200
_CONTEXT_TOKENS_A_LINE = 40  # a line takes about 12; the rest is for facts and the answer

Read = dict[Shard, list[Claim] | ModelError]


def consult(
    app: App, project: Project, analysis: Analysis, verifier: Verifier, cache: Cache
) -> tuple[ModelRun | None, list[Rejected]]:
    try:
        worker, reviewer = app.model("analysis_worker"), app.model("analysis_reviewer")
        writer = app.model() or reviewer or worker
    except KernforgeError as error:
        log.warning(f"going on without a model: {error}")
        return None, []
    if worker is None or writer is None:
        return None, []
    team = _Team(app, project, analysis, verifier, cache)
    return team.run(worker, reviewer or worker, writer), team.rejected


class _Team:
    def __init__(
        self, app: App, project: Project, analysis: Analysis, verifier: Verifier, cache: Cache
    ) -> None:
        self.rejected: list[Rejected] = []
        self._project, self._analysis, self._verifier = project, analysis, verifier
        self._settings = app.settings.get(WorkerSettings)
        self._asker = Asker(app)
        self._questions = Questions(self._asker, project, analysis, cache)
        self._problems: list[str] = []

    def run(self, worker: Model, reviewer: Model, writer: Model) -> ModelRun:
        planned = self._plan(min(worker.context_tokens, reviewer.context_tokens))
        chosen = planned[: max(1, self._settings.max_total_shards)]
        read = self._read(worker, chosen)
        cited = {s: self._verified(c) for s, c in read.items() if not isinstance(c, ModelError)}
        held, unreviewed = self._review(reviewer, {s: c for s, c in cited.items() if c})
        conclusions = self._conclude(writer, held)
        return ModelRun(
            worker.name,
            reviewer.name,
            tuple(self._outcome(shard, found) for shard, found in read.items()),
            len(planned) - len(chosen),
            tuple(conclusions),
            tuple(held),
            tuple(unreviewed),
            tuple(dict.fromkeys(self._problems)),
            self._asker.requests,
            self._asker.usage,
        )

    def _plan(self, context_tokens: int) -> list[Shard]:
        fitting = min(_MOST_LINES, context_tokens // _CONTEXT_TOKENS_A_LINE)
        lines = max(10, self._settings.max_lines_per_shard or fitting)
        files = max(1, self._settings.max_files_per_shard)
        return shards.plan(self._project, self._analysis, lines, files)

    def _read(self, model: Model, planned: Sequence[Shard]) -> Read:
        parts = {shard: shards.smaller(self._project, shard) for shard in planned}
        whole = [each for each in planned if not self._questions.was_too_large(model, each)]
        first = self._observe(model, "Reading", whole)
        split = [s for s in planned if parts[s] and (s not in first or _is_pressure(first[s]))]
        again = self._observe(model, "Reading smaller shards", [p for s in split for p in parts[s]])
        read: Read = {}
        for shard in planned:
            if shard not in split:
                read[shard] = first[shard]
                continue
            read |= {part: again[part] for part in parts[shard]}
            if any(isinstance(again[part], list) for part in parts[shard]):
                self._questions.note_too_large(model, shard)
        self._problems += [str(each) for each in read.values() if isinstance(each, ModelError)]
        return read

    def _observe(self, model: Model, label: str, some: Sequence[Shard]) -> Read:
        found = self._asker.each(model, label, partial(self._questions.observe, model), some)
        return dict(zip(some, found, strict=True))

    def _verified(self, claims: Sequence[Claim]) -> list[Claim]:
        kept = []
        for claim in dict.fromkeys(claims):
            quoted = all(cite.line and cite.shows for cite in claim.chain)
            if fault := self._verifier.fault(claim) if quoted else "it quotes no line":
                self.rejected.append(Rejected(claim, fault))
            else:
                kept.append(claim)
        return kept

    def _review(
        self, model: Model, cited: dict[Shard, list[Claim]]
    ) -> tuple[list[Claim], list[Claim]]:
        """The claims that hold, and those that got no verdict."""
        held, unreviewed = [], []
        reviews = self._asker.each(
            model, "Reviewing", lambda s: self._questions.review(model, s, cited[s]), list(cited)
        )
        for claims, verdicts in zip(cited.values(), reviews, strict=True):
            if isinstance(verdicts, ModelError):
                self._problems.append(str(verdicts))
                verdicts = {}
            for claim in claims:
                if claim not in verdicts:
                    unreviewed.append(claim)
                elif verdicts[claim].holds:
                    held.append(claim)
                else:
                    reason = f"the reviewer disagrees: {verdicts[claim].reason}"
                    self.rejected.append(Rejected(claim, reason))
        return held, unreviewed

    def _conclude(self, model: Model, held: Sequence[Claim]) -> list[Claim]:
        try:
            return self._verified(self._questions.conclude(model, held)) if held else []
        except ModelError as error:
            self._problems.append(str(error))
            return []

    def _outcome(self, shard: Shard, found: list[Claim] | ModelError) -> ShardRun:
        files = tuple(dict.fromkeys(span.file for span in shard.spans))
        if isinstance(found, ModelError):
            return ShardRun(shard.name, files, shard.lines, "failed")
        reused = shard.name in self._questions.reused
        return ShardRun(shard.name, files, shard.lines, "reused" if reused else "read")


def _is_pressure(found: list[Claim] | ModelError) -> bool:
    return isinstance(found, ModelError) and found.smaller_may_help
