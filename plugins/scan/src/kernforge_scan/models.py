"""Loads what we know of kernel routines, request fields and entry points from data files."""

from __future__ import annotations

import ast
import inspect
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from fnmatch import translate
from pathlib import Path
from typing import Any, NamedTuple

from kernforge import KernforgeError
from kernforge.serial import read_toml

DATA = Path(__file__).parent / "data"
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.BitAnd: "&"}
Signatures = Mapping[str, Sequence[inspect.Signature]]
_ARGUMENT = re.compile(r"arg([1-9]\d?)")


class Argument(NamedTuple):
    """`argN` in a model, counted here from 0."""

    number: int


class Formula(NamedTuple):
    operator: str
    left: Any
    right: Any


class Effect(NamedTuple):
    """`name(operands, options)`. Each is an `Argument`, a `Formula`, a number or a word."""

    name: str
    operands: tuple[Any, ...]
    options: Mapping[str, Any]


class Model(NamedTuple):
    """`mentioned` are the arguments that some effect accounts for. `stated`: by the user."""

    effects: tuple[Effect, ...]
    mentioned: frozenset[int]
    stated: bool = False


class Role(NamedTuple):
    """See `data/requests.toml`."""

    parameters: Sequence[str] = ()
    trusted: bool = False
    sized: bool = False
    repeats: bool = False
    owns: str = ""
    irql: int | None = None
    max_irql: int | None = None
    holds: str = ""


class Models:
    def __init__(self, extra_files: Sequence[Path] = (), effects: Signatures | None = None):
        """With `effects`, one that its handlers could not take is an error."""
        requests = tomllib.loads((DATA / "requests.toml").read_text("utf-8"))
        self.fields: dict[str, str] = _spread(requests["fields"])
        self.request_types: Collection[str] = frozenset(requests["request_types"])
        self.roles = {name: Role(**role) for name, role in requests["roles"].items()}
        self._effects = effects
        self._exact: dict[str, list[tuple[str, Path]]] = {}
        self._patterns: list[tuple[re.Pattern[str], str, Path]] = []
        self._found: dict[str, Model | None] = {}
        self.resources: dict[str, dict[str, Any]] = {}
        for path in (*extra_files, DATA / "routines.toml"):
            self._read(path)

    def routine(self, name: str) -> Model | None:
        if name not in self._found:
            texts = self._exact.get(name)
            if texts is None:
                matching = (each[1:] for each in self._patterns if each[0].match(name))
                texts = list(matching)[:1]
            own = [each for each in texts if each[1].parent != DATA] or texts
            effects = tuple(effect for text, path in own for effect in self._parse(text, path))
            mentioned = frozenset(n for each in effects for n in _arguments_in(each))
            stated = bool(own) and own[0][1].parent != DATA
            self._found[name] = Model(effects, mentioned, stated) if own else None
        return self._found[name]

    def is_named(self, name: str) -> bool:
        """Whether a model names this very routine, not just its family."""
        return name in self._exact

    def _read(self, path: Path) -> None:
        data = read_toml(path)
        for table, entries in data.items():
            if table not in ("routines", "resources") or not isinstance(entries, dict):
                raise KernforgeError(f"{path}: expected [routines] or [resources], not {table!r}")
        for kind, facts in data.get("resources", {}).items():
            if not isinstance(facts, dict):
                raise KernforgeError(f"{path}: the resource {kind!r} must be a table")
            self.resources.setdefault(kind, facts)
        for names, text in data.get("routines", {}).items():
            if not isinstance(text, str):
                raise KernforgeError(f"{path}: the model of {names} must be a string")
            if self._effects is not None:
                self._parse(text, path)
            for name in _names(names):
                if "*" in name:
                    self._patterns.append((re.compile(translate(name)), text, path))
                else:
                    self._exact.setdefault(name, []).append((text, path))

    def _parse(self, text: str, path: Path) -> list[Effect]:
        try:
            statements = ast.parse(" ".join(text.split())).body
            effects = [_effect(statement) for statement in statements]
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise KernforgeError(
                f"{path}: cannot read {text[:80]!r}: write effects as name(arg1, option=2); ..."
            ) from None
        for effect in effects:
            if self._effects is not None and (problem := _problem(effect, self._effects)):
                raise KernforgeError(f"{path}: {problem}")
        return effects


def effects_of(checkers: Sequence[type]) -> Signatures:
    """The methods of the engine and of these checkers that handle each effect."""
    from kernforge_scan.engine.effects import Effects

    effects: dict[str, list[inspect.Signature]] = {}
    for owner in (Effects, *checkers):
        for name, method in inspect.getmembers(owner, inspect.isfunction):
            if name.startswith("effect_"):
                effects.setdefault(name.removeprefix("effect_"), []).append(
                    inspect.signature(method)
                )
    return effects


def _problem(effect: Effect, effects: Signatures) -> str:
    """Why an effect cannot be applied as written, or nothing."""
    if effect.name not in effects:
        return f"there is no effect {effect.name!r} (there are: {', '.join(sorted(effects))})"
    options = {key: each for key, each in effect.options.items() if key not in ("when", "unless")}
    unknown = set(options)
    for signature in effects[effect.name]:
        unknown -= signature.parameters.keys()
        try:
            given = signature.bind(None, *effect.operands, **options).arguments
        except TypeError as error:
            return f"{effect.name}: {error}"
        for name, values in list(given.items())[1:]:
            parameter = signature.parameters[name]
            for value in values if parameter.kind is parameter.VAR_POSITIONAL else [values]:
                if parameter.kind is not parameter.VAR_KEYWORD and not _fits(
                    value, parameter.annotation
                ):
                    return f"{effect.name} cannot take {value!r} as its {name}"
    return f"{effect.name} has no option {min(unknown)!r}" if unknown else ""


def _fits(value: object, annotation: object) -> bool:
    """Handlers say what they take in their annotations, which are text here."""
    text = "Any" if annotation is inspect.Parameter.empty else str(annotation)
    if isinstance(value, str):
        return "Any" in text or "str" in text or repr(value) in text
    return "Any" in text or ("int" if isinstance(value, int) else "Operand") in text


def _names(key: str) -> list[str]:
    return [name.replace("~", " ") for name in key.replace(",", " ").split()]


def _spread(table: Mapping[str, Sequence[str]]) -> dict[str, str]:
    return {member: meaning for meaning, members in table.items() for member in members}


def _effect(statement: ast.stmt) -> Effect:
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Name):
        return Effect(call.id, (), {})
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise ValueError
    options = {str(each.arg): _operand(each.value) for each in call.keywords}
    return Effect(call.func.id, tuple(map(_operand, call.args)), options)


def _operand(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        numbered = _ARGUMENT.fullmatch(node.id)
        return Argument(int(numbered[1]) - 1) if numbered else _WORDS.get(node.id, node.id)
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        left, right = _operand(node.left), _operand(node.right)
        if isinstance(left, str) or isinstance(right, str):
            raise ValueError
        return Formula(_OPERATORS[type(node.op)], left, right)
    value = ast.literal_eval(node)
    if not isinstance(value, int | str):
        raise ValueError
    return value


_WORDS = {"true": 1, "false": 0, "PASSIVE_LEVEL": 0, "APC_LEVEL": 1, "DISPATCH_LEVEL": 2}


def _arguments_in(effect: Effect) -> list[int]:
    operands = (*effect.operands, *effect.options.values())
    return [each.number for each in operands if isinstance(each, Argument)]
