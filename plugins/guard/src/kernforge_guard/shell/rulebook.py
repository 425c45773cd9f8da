"""The rules in force: ours, then the user's, then the repository's, which can only tighten."""
# ruff: noqa: PTH118, PTH120, PTH123

from __future__ import annotations

import functools
import json
import os

from kernforge_guard.shell.call import Call
from kernforge_guard.shell.patterns import is_any, matches
from kernforge_guard.shell.values import shown
from kernforge_guard.shell.verdict import SEVERITY, Judgement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PERSONAL_FILE = "guard/rules.json"
PROJECT_FILE = ".kernforge/guard-rules.json"


@functools.cache
def built_in(name: str) -> Any:
    with open(os.path.join(os.path.dirname(__file__), "data", f"{name}.json"), "rb") as file:
        return json.loads(file.read())


class Rule:
    """One with no `commands` is raised by the code that follows paths, pipes and SQL."""

    def __init__(self, fields: dict[str, Any], source: str) -> None:
        self.id: str = fields["id"]
        self.verdict: str = fields["verdict"]
        self.remote: str = fields.get("remote", self.verdict)
        self.reason: str = fields.get("reason", f"The {source} rule {self.id} covers this.")
        self.safer: str = fields.get("safer", "")
        self.commands: list[str] = fields.get("commands", [])
        self.source = source
        self.is_exemption = self.verdict == "allow"

    def judgement(self, verdict: str, subject: str) -> Judgement:
        reason = self.reason if "{}" in self.reason or not subject else "`{}`: " + self.reason
        return Judgement(verdict, self.id, reason.replace("{}", shown(subject)), self.safer)


class Rulebook:
    """`ignored` says what a file asked for and may not have. Raises RuleFileError."""

    def __init__(self, personal_folder: str, project_root: str) -> None:
        self.rules = {each["id"]: Rule(each, "built-in") for each in built_in("rules")["rules"]}
        self.paths: dict[str, list[str]] = {"protected": [], "secrets": [], "disposable": []}
        self.ignored: list[str] = []
        self._by_program: dict[str, list[tuple[Rule, str]]] = {}
        self._merge(os.path.join(personal_folder, PERSONAL_FILE), "personal")
        self._merge(os.path.join(project_root, PROJECT_FILE), "project")

    def matching(self, call: Call) -> list[Rule]:
        if call.name not in self._by_program:
            self._by_program[call.name] = [
                (rule, pattern)
                for rule in self.rules.values()
                for pattern in rule.commands
                if _may_name(pattern.split(None, 1)[0].lower(), call.name)
            ]
        candidates = self._by_program[call.name]
        # A cmdlet takes its subject from the pipeline too: `Get-Service x | Stop-Service`.
        arguments = call.args + call.stdin if "-" in call.name else call.args
        return [rule for rule, pattern in candidates if matches(pattern, call.name, arguments)]

    def _merge(self, path: str, source: str) -> None:
        if not os.path.lexists(path):
            return
        from kernforge_guard.shell.rule_file import read_rule_file

        content = read_rule_file(path, set(self.rules))
        for kind, patterns in self.paths.items():
            if kind == "disposable" and source == "project" and content.get(kind):
                self.ignored.append(f'{path}: "disposable" would loosen the rules')
            else:
                patterns += content.get(kind, [])
        for fields in content.get("rules", []):
            if refusal := self._refusal(fields, source):
                self.ignored.append(f"{path}: {fields['id']} {refusal}")
            elif rule := self.rules.get(fields["id"]):
                rule.commands = [*rule.commands, *fields.get("commands", [])]
                if "verdict" in fields:
                    rule.verdict = rule.remote = fields["verdict"]
                rule.source = source
            else:
                self.rules[fields["id"]] = Rule(fields, source)

    def _refusal(self, fields: dict[str, Any], source: str) -> str:
        rule = self.rules.get(fields["id"])
        verdict = fields.get("verdict", rule.verdict if rule else "stop")
        loosens = verdict == "allow" or bool(rule and SEVERITY[verdict] < SEVERITY[rule.verdict])
        if loosens and fields["id"].startswith("guard."):
            return "protects the guard, and cannot be loosened"
        return "would loosen the rules" if loosens and source == "project" else ""


def _may_name(choices: str, program: str) -> bool:
    return (program in choices or "*" in choices or "?" in choices) and is_any(choices, program)
