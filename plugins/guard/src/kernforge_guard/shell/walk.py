"""Follows a script as its shell would, with no effect, and keeps the worst thing it finds.

Each statement is given what would arrive on its standard input and returns what it would print,
as far as that can be known. So `find ~ | xargs rm`, `echo ... | base64 -d | sh` and
`curl -o f ...; sh f` need no rules of their own: the value reaches `rm` or the shell.
"""

from __future__ import annotations

from kernforge_guard.shell import effects, programs, readers
from kernforge_guard.shell.call import Call
from kernforge_guard.shell.expand import expand
from kernforge_guard.shell.places import Places
from kernforge_guard.shell.rulebook import Rulebook, built_in
from kernforge_guard.shell.scope import Scope, Subshell
from kernforge_guard.shell.syntax import (
    Assignment,
    Block,
    Command,
    Expression,
    Function,
    Group,
    Loop,
    Pipeline,
    Redirect,
    Script,
    Statement,
    literal,
)
from kernforge_guard.shell.values import (
    DOWNLOAD,
    MAX_CHARACTERS,
    MAX_DEPTH,
    MAX_STEPS,
    UNKNOWN,
    TooComplexError,
    derived,
    is_known,
)
from kernforge_guard.shell.verdict import ALLOW, SEVERITY
from kernforge_guard.shell.work_tree import WorkTree
from kernforge_guard.state import personal_folder

_FOR_EACH = ("%", "foreach", "foreach-object", "?", "where", "where-object")
_MAKE_FOLDERS = ("mkdir", "md", "new-item", "git", "tar", "unzip", "expand-archive", "cp", "mv")
_REMOTING = ("-computername", "-cn", "-session", "-vmname", "-vmid", "-hostname")


def follow(command: str, shell: str | None, cwd: str, project_root: str) -> Walk:
    walk = Walk(Rulebook(personal_folder(), project_root), project_root, cwd)
    try:
        walk.run_text(command.lstrip("\ufeff").replace("\0", ""), shell)
    except TooComplexError as error:
        walk.flag("limits.too-complex", str(error))
    except RecursionError:
        walk.flag("limits.too-complex", "it is nested too deeply")
    return walk


class Walk:
    """`with walk:` counts one level of nesting."""

    def __init__(self, rules: Rulebook, project_root: str, cwd: str) -> None:
        self.rules = rules
        self.places = Places(project_root, rules.paths)
        self.work_tree = WorkTree(self.places.native_root)
        self.scope = Scope(self.places.of_native(cwd))
        self.files: dict[str, list[str]] = {}
        self.named: dict[str, None] = {}
        self.calls: list[Call] = []
        self.worst = ALLOW
        self.may_have_made_folders = False
        self._exempt = False
        self._active: list[Function] = []
        self._depth = self._steps = 0

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth > 2 * MAX_DEPTH:
            raise TooComplexError(f"it is nested more than {MAX_DEPTH} deep")

    def __exit__(self, *_: object) -> None:
        self._depth -= 1

    def charged(self, text: str, steps: int = 1) -> str:
        self._steps += steps + len(text) // 200
        if self._steps > MAX_STEPS:
            raise TooComplexError("it has too many parts")
        if len(text) > MAX_CHARACTERS:
            raise TooComplexError(f"it is longer than {MAX_CHARACTERS:,} characters")
        return text

    def flag(self, rule_id: str, subject: str) -> None:
        rule = self.rules.rules[rule_id]
        own = rule_id.startswith("guard.")
        subject = self.places.shortened(subject)
        verdict = rule.remote if self.scope.remote else rule.verdict
        if verdict == "allow" or (self._exempt and not own and rule.source != "project"):
            return
        if SEVERITY[verdict] > SEVERITY[self.worst.verdict] or (own and self.worst.approvable):
            self.worst = rule.judgement(verdict, subject)

    def resolve(self, typed: str, follow: bool = True) -> str:
        path = self.places.resolve(
            self.charged(typed, 3 + typed.count("/")), self.scope.cwd, follow
        )
        self.named[path] = None
        return path

    def variable(self, name: str) -> list[str]:
        return self.scope.get(name, self.places)

    def subshell(self, keep: bool = False) -> Subshell:
        return Subshell(self, keep)

    def temporary_file(self, content: list[str]) -> str:
        path = f"/dev/fd/{len(self.files) + 10}"
        self.files[path] = content
        return path

    def run_text(
        self, text: str, shell: str | None, stdin: list[str] | None = None, keep: bool = False
    ) -> list[str]:
        """Run text in a new shell, or with `keep`, in this one."""
        printed = []
        for each in [shell] if shell else readers.possible_shells(text[:MAX_CHARACTERS]):
            script = readers.read(self.charged(text, 1 + len(text) // 20), each)
            with self.subshell(keep):
                outer, self.scope.shell = self.scope.shell, each
                printed = self.run(script, stdin or [])
                self.scope.shell = outer
        return printed

    def run(self, script: Script, stdin: list[str]) -> list[str]:
        with self:
            return [line for statement in script for line in self._statement(statement, stdin)]

    def loop(self, name: str, values: list[str], body: Script) -> list[str]:
        printed = []
        for value in dict.fromkeys(values or [UNKNOWN]):
            self.scope.set(name, [value])
            printed += self.run(body, [])
        return printed

    def _statement(self, node: Statement, stdin: list[str]) -> list[str]:
        self.charged("", 1 + len(stdin) + sum(map(len, stdin)) // 200)
        if isinstance(node, Expression):
            return expand(self, node.word)
        if isinstance(node, Assignment):
            self.scope.set(node.name, self.run([node.value], stdin))
            return []
        if isinstance(node, Pipeline):
            for stage in node.stages:
                with self.subshell(keep=self.scope.shell == "powershell"):
                    stdin = self.run([stage], stdin)
            return stdin
        if isinstance(node, Loop):
            return self.loop(node.name, self.run([node.source], stdin), node.body)
        if isinstance(node, Function):
            self.scope.functions[node.name.lower()] = node
            with self.subshell():  # It may be called by a later command, which we see alone.
                self._call_function(node, [UNKNOWN] * 9, [])
            return []
        return self._redirected(node, stdin)

    def _redirected(self, node: Command | Group, stdin: list[str]) -> list[str]:
        outputs: list[tuple[Redirect, str]] = []
        for redirect in node.redirects:
            target = " ".join(expand(self, redirect.target))
            if redirect.operator[0] == ">":
                outputs.append((redirect, target))
                stdin = stdin or [DOWNLOAD] * target.startswith(effects.SOCKETS)
            else:
                stdin = [target] if redirect.operator == "<<" else effects.read(self, target)
        if isinstance(node, Command):
            printed = self._command(node, stdin)
        else:
            with self.subshell(keep=not node.isolated):
                printed = self.run(node.body, stdin)
        for redirect, target in outputs:
            errors = redirect.stream == "2"
            effects.write(self, target, [UNKNOWN] if errors else printed, redirect.operator == ">>")
            printed = printed if errors else []
        return printed

    def _command(self, node: Command, stdin: list[str]) -> list[str]:
        typed = [literal(word).lower() for word in node.words]
        blocks = [word[0] for word in node.words if word and isinstance(word[0], Block)]
        if blocks and typed[0] in _FOR_EACH:
            printed = [line for block in blocks for line in self.loop("_", stdin, block.body)]
            return printed if typed[0] in _FOR_EACH[:3] else programs.narrowed(stdin)
        remote = bool(blocks) and any(each in _REMOTING for each in typed)
        with self.subshell(keep=not remote):
            if remote:
                self.scope.go_remote()
            words = [value for word in node.words for value in expand(self, word)]
        before = self.scope.cwd
        printed = self.call(words, stdin)
        if self.scope.cwd != before and node.unchecked and self._is_missing(self.scope.cwd):
            self.scope.cwd = before
        return printed

    def _is_missing(self, folder: str) -> bool:
        """Whether `cd` to this folder of the project would fail, and the script carry on."""
        relative = self.places.relative(folder)
        if not relative or self.scope.stops_on_error or self.work_tree.is_folder(relative):
            return False
        return is_known(relative) and not self.may_have_made_folders

    def call(self, words: list[str], stdin: list[str]) -> list[str]:
        """Judge one program with its arguments, and whatever that starts."""
        if not words:
            return []
        self.charged("", 3 + len(words))
        call = Call(words, stdin)
        if call.name.startswith(DOWNLOAD):
            self.flag("network.download-run", "")
        if (alias := self.scope.aliases.pop(call.name, None)) is not None:
            self.scope.set("@", call.args)
            rest = {"bash": ' "$@"', "powershell": " @args", "cmd": " %*"}[self.scope.shell]
            printed = self.run_text(alias + rest, self.scope.shell, stdin, keep=True)
            self.scope.aliases[call.name] = alias
            return printed
        function = self.scope.functions.get(call.name)
        if function and function not in self._active:
            return self._call_function(function, call.args, stdin)
        if function and self.scope.shell == "bash" and stdin and not call.args:
            self.flag("system.fork-bomb", call.name)
        if self.scope.shell == "powershell" and call.typed.lower() == call.name:
            call.name = built_in("programs")["powershell-aliases"].get(call.name, call.name)
        with self:
            return self._program(call) or [UNKNOWN] * bool(function)

    def _program(self, call: Call) -> list[str]:
        self.calls.append(call)
        rules = self.rules.matching(call)
        outer = self._exempt
        self._exempt = any(rule.is_exemption for rule in rules)
        for rule in rules:
            # `--help` after an option may be that option's value.
            plain_help = call.is_rehearsal and not any(a[:1] == "-" for a in call.args[:-1])
            if not (plain_help if rule.id.startswith("guard.") else call.is_rehearsal):
                self.flag(rule.id, str(call))
        printed = programs.run(self, call)
        self._exempt = outer
        self.may_have_made_folders |= printed is None or call.name in _MAKE_FOLDERS
        return derived(call.stdin + call.args) if printed is None else printed

    def _call_function(self, function: Function, args: list[str], stdin: list[str]) -> list[str]:
        bound = Call(["", *args], []).cmdlet(" ".join(function.parameters).lower())
        unnamed = iter(bound.operands)
        for name in function.parameters:
            self.scope.set(name, bound.values(name.lower()) or [next(unnamed, UNKNOWN)])
        outer = self.scope.variables.get("@", [])
        self.scope.set("@", args)
        self._active.append(function)
        printed = self.run(function.body, stdin)
        self._active.pop()
        self.scope.set("@", outer)
        return printed
