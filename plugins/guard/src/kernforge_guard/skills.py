"""The skills and roles, and the files that each host reads them from."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from kernforge import KernforgeError, ids
from kernforge.files import read_text, write_atomic
from kernforge_guard import state

PREFIX = "kf-"
_DATA = Path(__file__).with_name("data")
_SEAL = re.compile(r"(?:#|<!--) kernforge-guard (\w+)(?: -->)?\n\Z")
_READING_TOOLS = {
    "claude": "Read, Grep, Glob, Bash, PowerShell, WebFetch, WebSearch",
    "gemini": "[read_file, grep_search, glob, list_directory, run_shell_command, web_fetch]",
}


@frozen
class Skill:
    """`flags`: explicit (only when asked for by name), product (opt-in), reads (edits nothing)."""

    name: str
    kind: str
    description: str
    flags: tuple[str, ...]
    text: str


def everything() -> list[Skill]:
    found = []
    for kind in ("skill", "role"):
        for path in sorted((_DATA / f"{kind}s").glob("*.md")):
            _, head, text = read_text(path).split("---\n", 2)
            fields = dict(line.split(": ", 1) for line in head.splitlines())
            flags = tuple(fields.get("flags", "").split())
            found.append(Skill(PREFIX + path.stem, kind, fields["description"], flags, text))
    return found


def named(name: str) -> Skill:
    for skill in everything():
        if skill.name == PREFIX + name.lower().removeprefix(PREFIX):
            return skill
    raise ids.unknown("skill or role", name, "guard skills")


def files(host: str, base: Path, folder: Path, *, product: bool) -> dict[Path, str]:
    """`base` is the home or project folder, and `folder` the host's own one."""
    chosen = (each for each in everything() if product or "product" not in each.flags)
    # Codex and Gemini both read .agents, and Gemini complains of a skill that it finds twice.
    skills = (folder if host == "claude" else base / ".agents") / "skills"
    written: dict[Path, str] = {}
    for each in chosen:
        if each.kind == "role":
            written.update(_role(host, folder / "agents", each))
        else:
            written.update(_skill(host, skills / each.name, each))
    return written


def place(wanted: Mapping[Path, str]) -> list[Path]:
    """Write the files. Returns those left alone, because someone else wrote or edited them."""
    kept = [path for path in wanted if path.exists() and not is_ours(path)]
    for path, text in wanted.items():
        seal = f"kernforge-guard {state.digest(text)[:12]}"
        if path not in kept:
            write_atomic(
                path, text + (f"<!-- {seal} -->\n" if path.suffix == ".md" else f"# {seal}\n")
            )
    return kept


def is_ours(path: Path) -> bool:
    """Whether it is as we wrote it: its last line holds a hash of the rest."""
    try:
        text = read_text(path)
    except KernforgeError:
        return False
    seal = _SEAL.search(text)
    return bool(seal and seal[1] == state.digest(text[: seal.start()])[:12])


def _skill(host: str, folder: Path, skill: Skill) -> Iterator[tuple[Path, str]]:
    explicit = "explicit" in skill.flags
    extra = ["disable-model-invocation: true"] if explicit and host == "claude" else []
    yield folder / "SKILL.md", _markdown(skill, extra)
    if explicit and host != "claude":
        yield folder / "agents" / "openai.yaml", "policy:\n  allow_implicit_invocation: false\n"


def _role(host: str, folder: Path, role: Skill) -> Iterator[tuple[Path, str]]:
    if host != "codex":
        extra = [f"tools: {_READING_TOOLS[host]}"] if "reads" in role.flags else []
        yield folder / f"{role.name}.md", _markdown(role, extra)
        return
    fields = {"name": role.name, "description": role.description}
    fields["developer_instructions"] = role.text
    if "reads" in role.flags:
        fields["sandbox_mode"] = "read-only"
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in fields.items())
    yield folder / f"{role.name}.toml", "".join(lines)


def _markdown(skill: Skill, extra: list[str]) -> str:
    head = [f"name: {skill.name}", f"description: {json.dumps(skill.description)}", *extra]
    return "\n".join(["---", *head, "---", skill.text])
