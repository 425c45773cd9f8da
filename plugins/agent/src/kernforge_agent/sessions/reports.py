"""What the session reports share: their sections, and how they are saved as JSON and Markdown."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import click

from kernforge.app import App
from kernforge.confine import inside
from kernforge.files import write_atomic
from kernforge.markdown import prose
from kernforge.output import one_line, plain
from kernforge.redaction import redact, redact_data
from kernforge.serial import to_data
from kernforge_agent.runtime.session import Session
from kernforge_agent.sessions.facts import FORMAT, Situation, describe

Sections = Mapping[str, Sequence[str]]
_SHOWN = 15


def state_file(app: App, name: str) -> Path:
    """A cloned repository may hold a link where a report's folder should be."""
    return inside(name, [app.workspace.writable_state()])


def report_files(folder: str, stem: str = "latest") -> tuple[str, ...]:
    return tuple(f".kernforge/{folder}/{stem}.{suffix}" for suffix in ("md", "json"))


def save(
    app: App, session: Session, name: str, report: object, title: str, sections: Sections
) -> None:
    """Write `NAME.json` and `NAME.md` in the state folder, and tell the session."""
    data = redact_data({"format": FORMAT, **to_data(report)})
    text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    write_atomic(state_file(app, f"{name}.json"), text)
    save_markdown(app, session, name, title, sections)


def save_markdown(app: App, session: Session, name: str, title: str, sections: Sections) -> None:
    blocks = [f"# {title}"]
    for heading, lines in sections.items():
        items = "\n".join(f"- {prose(redact(line))}" for line in lines)
        blocks += [f"## {heading}", items] if lines else []
    write_atomic(state_file(app, f"{name}.md"), "\n\n".join(blocks) + "\n")
    session.log("artifact", title, artifacts=[f".kernforge/{name}.md", f".kernforge/{name}.json"])


def as_text(title: str, sections: Sections, files: Sequence[str], next: str) -> str:
    blocks = [click.style(title, bold=True)]
    for heading, lines in sections.items():
        shown = [f"  {one_line(line)}" for line in lines[:_SHOWN]]
        if len(lines) > _SHOWN:
            shown.append(f"  and {len(lines) - _SHOWN:,} more")
        blocks += ["\n".join([click.style(heading, bold=True), *shown])] if lines else []
    return "\n\n".join([*blocks, plain(f"Wrote {' and '.join(files)}\nNext: {next}")])


def situation_sections(found: Situation) -> dict[str, Sequence[str]]:
    worktree = found.workspace != found.base_workspace
    run = found.verification
    return {
        "Session": _present(
            f"{found.session} in {found.workspace}",
            f"a worktree of {found.base_workspace}" if worktree else "",
            found.branch and f"branch {found.branch}",
            found.model and f"model {found.model}",
        ),
        "Changed Files": found.changed_files,
        "Open Tasks": [f"{task.id} ({task.status}): {task.title}" for task in found.open_tasks],
        "Verification": [f"{run.id}: {run.status}", *run.failures] if run else ["never run"],
        "Review Gate": [f"{found.gate.status}: {found.gate.summary}"] if found.gate else [],
        "Background Jobs": [f"{job.id} ({job.status}): {job.command}" for job in found.jobs],
        "Recent Errors": [describe(error) for error in found.errors],
        "Artifact Refs": found.artifacts,
    }


def suggested_prompt(found: Situation, note: str) -> str:
    aim = note or found.request or "the work in this workspace"
    failures = found.verification.failures if found.verification else ()
    parts = (
        f"Continue: {' '.join(aim.split())[:500].rstrip('.')}.",
        _sentence("Open tasks", (task.title for task in found.open_tasks)),
        _sentence("Changed so far", found.changed_files),
        _sentence("Verification failed at", failures),
        _sentence("Still failing", map(describe, found.errors)),
        "Read the files as they are now before editing, and verify before finishing.",
    )
    return " ".join(_present(*parts))


def _sentence(lead: str, items: Iterable[str]) -> str:
    first = list(items)[:8]
    return f"{lead}: {'; '.join(first).rstrip('.')}." if first else ""


def _present(*texts: str) -> list[str]:
    return [text for text in texts if text]
