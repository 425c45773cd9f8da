"""Asks the policies about a verification. The `policy` plugin can also add steps and context."""

from __future__ import annotations

from attrs import frozen

from kernforge.app import App
from kernforge.contracts import Decision, Event
from kernforge.serial import from_data
from kernforge_verify.verify_file import CustomStep


@frozen
class Gate:
    decisions: tuple[Decision, ...]
    steps: tuple[CustomStep, ...] = ()
    context: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()

    def said(self, verdict: str) -> list[str]:
        return [f"{each.rule}: {each.reason}" for each in self.decisions if each.verdict == verdict]


def ask_policies(app: App, event: Event, *, enforce: bool) -> Gate:
    if "hooks_check" not in app.tools():
        return Gate(tuple(app.judge(event)) if enforce else ())
    request = {
        "event": event.name,
        "arguments": dict(event.arguments),
        "changed_files": event.changed_files,
        "text": event.text,
        "enforce": enforce,
    }
    answer = app.call_tool("hooks_check", request)
    rules = (rule for rule in answer["rules"] if not rule["override"])
    return Gate(
        tuple(Decision(rule["verdict"], rule["id"], rule["message"]) for rule in rules),
        from_data(answer["steps"], tuple[CustomStep, ...], "hooks_check"),
        tuple(answer["context"]),
        tuple(answer["warnings"]),
    )
