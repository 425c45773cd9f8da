"""An Unreal project or plugin descriptor against the modules that its source has."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from kernforge import KernforgeError, git
from kernforge.contracts import StepResult
from kernforge.files import read_text
from kernforge.output import counted
from kernforge.serial import read_json
from kernforge_verify.checks.common import verdict, without_comments

_RULES = ".build.cs"


def check(path: Path) -> StepResult:
    try:
        descriptor = read_json(path)
    except KernforgeError as error:
        return StepResult("failed", str(error))
    modules = descriptor.get("Modules", []) if isinstance(descriptor, dict) else None
    if not isinstance(modules, list) or not all(isinstance(each, dict) for each in modules):
        return StepResult("failed", f'{path.name}: "Modules" must be a list of objects')
    names = [str(module.get("Name", "")) for module in modules]
    source = path.parent / "Source"
    if names and not source.is_dir():
        return StepResult("unavailable", "there is no Source folder to compare its modules with")
    return verdict(_faults(path, source, names), counted(len(names), "module"))


def _faults(path: Path, source: Path, names: list[str]) -> Iterator[str]:
    files = [source / name for name in git.walk(source) if name.lower().endswith(_RULES)]
    rules = {file.name[: -len(_RULES)].lower(): file for file in files}
    for name, count in Counter(names).items():
        file = rules.get(name.lower())
        if count > 1:
            yield f"{path.name}: the module {name} is listed twice"
        if file is None:
            yield f"{path.name}: the module {name!r} has no {name}.Build.cs under Source"
            continue
        code = without_comments(read_text(file), keep_strings=False)
        if not re.search(rf"\bclass\s+{re.escape(name)}\b", code, re.IGNORECASE):
            yield f"{file.name}: it does not define the class {name}"
