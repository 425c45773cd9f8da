"""Calls to GitHub's `gh`. Only the `review pr` command reaches this module; no tool does."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from attrs import frozen

from kernforge import KernforgeError
from kernforge.github import gh
from kernforge.redaction import redact_data

_MOST_COMMENTS = 20
_FIELDS = (
    "number,title,url,state,isDraft,author,baseRefName,headRefName,reviewDecision,"
    "comments,reviews,statusCheckRollup"
)
_RESOLVE = (
    "mutation($threadId: ID!) "
    "{ resolveReviewThread(input: {threadId: $threadId}) { thread { id isResolved } } }"
)
_THREAD_ID = re.compile(r"[\w=+/-]{1,200}", re.ASCII)


@frozen
class PullRequest:
    number: int
    title: str
    url: str
    state: str
    author: str
    base: str
    head: str
    review_decision: str
    checks: tuple[str, ...]
    comments: tuple[str, ...]


def view(root: Path) -> PullRequest:
    """The pull request of the current branch."""
    output = gh(root, "pr", "view", "--json", _FIELDS)
    try:
        return _pull_request(redact_data(json.loads(output)))
    except (ValueError, TypeError, AttributeError):
        raise KernforgeError("gh pr view did not print a pull request") from None


def comment(root: Path, body_file: str) -> None:
    gh(root, "pr", "review", "--comment", "--body-file", body_file)


def check_thread(id: str) -> None:
    if not _THREAD_ID.fullmatch(id):
        raise KernforgeError(f"{id!r} is not a review thread's id, such as PRRT_kwDOAbCd")


def resolve_thread(root: Path, id: str) -> None:
    # -f sends the id as it is, where -F would read `@file` and convert numbers.
    gh(root, "api", "graphql", "-f", f"query={_RESOLVE}", "-f", f"threadId={id}")


def create_issue(root: Path, title: str, body_file: str, fields: list[tuple[str, str]]) -> str:
    """Returns the issue's address."""
    options = [word for name, value in fields for word in (f"--{name}", value)]
    output = gh(root, "issue", "create", "--title", title, "--body-file", body_file, *options)
    return output.strip().rpartition("\n")[2]


def _pull_request(data: dict[str, Any]) -> PullRequest:
    def login(item: dict[str, Any]) -> str:
        return str((item.get("author") or {}).get("login", ""))

    def check(item: dict[str, Any]) -> str:
        # A check run has a name and a conclusion; a commit status has a context and a state.
        result = item.get("conclusion") or item.get("state") or item.get("status")
        return f"{item.get('name') or item.get('context')}: {result}"

    said = [e for name in ("reviews", "comments") for e in data.get(name) or () if e.get("body")]
    names = ("title", "url", "state", "baseRefName", "headRefName", "reviewDecision")
    title, url, state, base, head, decision = (str(data.get(name) or "") for name in names)
    return PullRequest(
        int(data.get("number") or 0),
        title,
        url,
        "DRAFT" if data.get("isDraft") else state,
        login(data),
        base,
        head,
        decision,
        tuple(map(check, data.get("statusCheckRollup") or ())),
        tuple(f"{login(each)}: {each['body'][:500]}" for each in said[-_MOST_COMMENTS:]),
    )
