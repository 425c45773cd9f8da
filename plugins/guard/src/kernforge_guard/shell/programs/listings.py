"""Programs that list files. They print globs: `a/**/*.obj` is those files at any depth."""

from __future__ import annotations

from kernforge_guard.shell import effects
from kernforge_guard.shell.paths import has_glob
from kernforge_guard.shell.programs.table import handles
from kernforge_guard.shell.values import SECRET, UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kernforge_guard.shell.call import Call
    from kernforge_guard.shell.walk import Walk

_NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-wholename")
_OTHER_TESTS = ("-regex", "-iregex", "-newer", "-mtime", "-mmin", "-size", "-lname", "-xtype")
_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


@handles("find", launches=True)
def find(walk: Walk, call: Call) -> list[str]:
    words = [each for each in call.args if each not in ("-L", "-H", "-P")]
    first = next((at for at, each in enumerate(words) if each[:1] in "-(!"), len(words))
    roots, tests = words[:first] or ["."], words[first:]
    commands = []
    while start := next((at + 1 for at, each in enumerate(tests) if each in _ACTIONS), 0):
        end = next((at for at in range(start, len(tests)) if tests[at] in (";", "+")), len(tests))
        commands.append(tests[start:end])
        del tests[start - 1 : end + 1]
        walk.charged("", len(tests))
    found = [walk.charged(f"{root}/**/{name}") for root in roots for name in _names(tests)]
    for path in found:
        if "-delete" in tests:
            effects.delete(walk, path, recursive=True)
        for command in commands:
            walk.call([word.replace("{}", path) for word in command], [])
    return found


def _names(tests: list[str]) -> list[str]:
    names = [
        tests[at + 1].strip("*/").replace("/", "") if "/" in tests[at + 1] else tests[at + 1]
        for at, test in enumerate(tests[:-1])
        if test in _NAME_TESTS
        and tests[at - 1 : at] not in (["!"], ["-not"])
        and tests[at + 2 : at + 4] != ["-prune", "-o"]
    ]
    if "-empty" in tests:
        return []
    return names or [UNKNOWN if any(test in _OTHER_TESTS for test in tests) else "*"]


@handles("fd fdfind", launches=True)
def fd(walk: Walk, call: Call) -> list[str]:
    actions = ("-x", "-X", "--exec", "--exec-batch")
    start = next((at for at, each in enumerate(call.args) if each in actions), len(call.args))
    command, call.args = call.args[start + 1 :], call.args[:start]
    given = call.posix("e extension t type d max-depth E exclude")
    pattern, *roots = given.operands or ["."]
    names = [f"*.{each}" for each in given.values("e extension")]
    names = names or ["*" if pattern in ("", ".") else pattern]
    found = [walk.charged(f"{root}/**/{name}") for root in roots or ["."] for name in names]
    if command:
        walk.call([word for word in command if word != "{}"] + found, [])
    return found


@handles("ls dir")
def list_folder(walk: Walk, call: Call) -> list[str]:
    given = call.windows() if walk.scope.shell == "cmd" else call.posix()
    depth = "**/" if walk.scope.shell == "cmd" and given.has("s") else ""
    return [
        _below(each, depth) if has_glob(each) or given.has("d") else f"{each}/{depth}*"
        for each in given.operands or ["."]
    ]


def _below(pattern: str, depth: str) -> str:
    folder, slash, name = pattern.replace("\\", "/").rpartition("/")
    return folder + slash + depth + name


@handles("get-childitem")
def get_child_item(walk: Walk, call: Call) -> list[str]:
    given = call.cmdlet("path literalpath lp filter include exclude depth attributes", "recurse")
    named = given.values("path literalpath lp")
    roots = named or given.operands[:1] or call.stdin or ["."]
    if roots[0].lower().startswith("env:"):
        return [SECRET]
    extra = given.operands[0 if named else 1 :]
    names = given.values("filter include") + [each for each in extra if has_glob(each)]
    roots = roots + [each for each in extra if not has_glob(each)]
    depth = "**/" if given.has("recurse s depth") else ""
    return [
        walk.charged(
            _below(root, depth) if has_glob(root) and not names else f"{root}/{depth}{name}"
        )
        for root in roots
        for name in names or ["*"]
    ]


@handles("forfiles", launches=True)
def forfiles(walk: Walk, call: Call) -> list[str]:
    values = {a.lower().lstrip("/-"): b for a, b in zip(call.args, call.args[1:], strict=False)}
    name = values.get("m", UNKNOWN if "d" in values else "*")
    path = f"{values.get('p', '.')}/{'**/' * call.windows().has('s')}{name}"
    command = values.get("c", "").replace("@path", f'"{path}"').replace("@file", f'"{path}"')
    return walk.run_text(command, "cmd")
