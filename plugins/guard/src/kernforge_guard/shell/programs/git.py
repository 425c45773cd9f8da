"""The git commands whose effect depends on a path, and those that run other commands."""

from __future__ import annotations

from kernforge_guard.shell import effects, paths
from kernforge_guard.shell.call import Call
from kernforge_guard.shell.places import is_named
from kernforge_guard.shell.programs.table import handles
from kernforge_guard.shell.values import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kernforge_guard.shell.walk import Walk


@handles("git", launches=True)
def git(walk: Walk, call: Call) -> list[str] | None:
    front = call.posix("C c git-dir work-tree namespace", in_front=True)
    if not front.operands:
        return None
    inner = Call(front.operands, call.stdin)
    with walk.subshell():
        for folder in front.values("C"):
            walk.scope.cwd = walk.resolve(folder)
        for setting in front.values("c"):
            name, _, value = setting.partition("=")
            if name.lower() == f"alias.{inner.name}":
                text = value[1:] if value[:1] == "!" else f"git {value}"
                walk.scope.set("@", inner.args)
                return walk.run_text(text + ' "$@"', "bash")
        _follow_commands(walk, inner)
        if not inner.is_rehearsal:
            _follow_paths(walk, inner)
    if "--show-toplevel" in inner.args:
        return [walk.places.project]
    listing = inner.posix()
    everything = not listing.operands and not listing.has("i ignored d deleted")
    return ["./**/*" if inner.name == "ls-files" and everything else UNKNOWN]


def _follow_commands(walk: Walk, call: Call) -> None:
    if call.name == "rebase":
        for text in call.posix("x exec").values("x exec"):
            walk.run_text(text, "bash")
    elif (call.name, *call.args[:1]) in (("submodule", "foreach"), ("bisect", "run")):
        words = Call(call.args, []).posix(in_front=True).operands
        walk.run_text(" ".join(words), "bash")


def _follow_paths(walk: Walk, call: Call) -> None:
    given = call.posix("e exclude s source b B")
    if call.name == "clean" and not given.has("n i interactive"):
        if not (given.operands and all(effects.is_output(each) for each in given.operands)):
            walk.flag("git.clean-ignored" if given.has("X") else "git.clean", f"git {call}")
    elif call.name in ("checkout", "restore") and not given.has("b B p patch ours theirs"):
        if given.has("S staged") and not given.has("W worktree"):
            return
        named = given.operands
        if "--" in call.args:
            named = call.args[call.args.index("--") + 1 :]
        elif call.name == "checkout":  # Otherwise it is a branch, as `feature/x` may be.
            named = [each for each in named if each[:1] in ".*:" or each.endswith("/")]
        for typed in named:
            _discard(walk, typed, f"git {call}")
    elif call.name in ("rm", "mv") and not given.has("cached n"):
        for typed in given.operands:
            effects.write(walk, typed, [], appends=True, folder=True)
            if given.has("f force") and walk.places.zone(walk.resolve(typed)) == "project":
                walk.flag("git.discard", f"git {call}")


def _discard(walk: Walk, typed: str, command: str) -> None:
    effects.write(walk, typed, [], appends=True)
    path = walk.resolve(typed)
    relative = walk.places.relative(path)
    many = (
        typed in (".", "..")
        or typed.startswith(":")
        or typed.endswith(("/", "\\"))
        or paths.has_glob(typed)
        or (relative is not None and walk.work_tree.is_folder(relative))
    )
    walk.flag(
        "git.discard" if many and not is_named("output", path) else "git.discard-file", command
    )
