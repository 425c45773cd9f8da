"""Entry point."""

from __future__ import annotations

import click

from kernforge import hookimpl
from kernforge.contracts import Tool
from kernforge_evidence import evidence_commands, memory_commands


@hookimpl
def kernforge_commands() -> list[click.Command]:
    return [evidence_commands.group, memory_commands.group]


@hookimpl(optionalhook=True)
def kernforge_policy_starters() -> dict[str, str]:
    from kernforge_evidence import retention

    return {retention.NAME: retention.starter()}


@hookimpl
def kernforge_tools() -> list[Tool]:
    from kernforge_evidence import evidence, memory
    from kernforge_evidence.search import SearchRequest

    filters = "free text and category: outcome: kind: severity: signal: tag: artifact: risk:>=N"
    return [
        Tool(
            "evidence_search",
            f"Search recorded evidence by {filters}.",
            SearchRequest,
            evidence.search,
            read_only=True,
        ),
        # Policies act on evidence, so adding some can change what is allowed.
        Tool("evidence_add", "Record an observation.", evidence.AddRequest, evidence.add),
        Tool(
            "memory_search",
            f"Search long-lived memory by {filters} importance: trust:.",
            SearchRequest,
            memory.search,
            read_only=True,
        ),
        Tool(
            "memory_recall",
            "Recall the lessons that bear on a task, described in any words. Do it before acting.",
            memory.RecallRequest,
            memory.recall,
            read_only=True,
        ),
        Tool(
            "memory_learn",
            "Keep a lesson for later sessions: a failure, pattern, gotcha or preference.",
            memory.LearnRequest,
            memory.learn,
            read_only=True,
        ),
        Tool(
            "memory_add",
            "Remember a note, a decision or a conclusion.",
            memory.NoteRequest,
            memory.add,
            # A confirmed memory outranks the others and is kept longer: that is the user's call.
            read_only_if=lambda note: note.trust != "confirmed",
        ),
    ]
