"""Compiles one source file, with its headers, into functions and facts."""

from __future__ import annotations

import hashlib
import pickle
import re
from collections.abc import Iterator
from functools import partial

from kernforge_source import ir
from kernforge_source.lower import functions
from kernforge_source.lower.expressions import constant
from kernforge_source.lower.variables import Variables
from kernforge_source.parse import syntax
from kernforge_source.parse.declarations import Declarations, Definition, is_static
from kernforge_source.parse.scope import Scope
from kernforge_source.prelude import prelude
from kernforge_source.preprocess.macros import Expander, Macro
from kernforge_source.preprocess.preprocessor import Files, Preprocessor, Section
from kernforge_source.problems import Problem, Unsupported
from kernforge_source.recursion import deep_recursion
from kernforge_source.symbols import Ioctl, Job, Registration, Symbol, Unit
from kernforge_source.tree import C_SUFFIXES, HEADER_SUFFIXES, Headers

_RPC_BODY = "_Implementation"


class Compiler:
    """Keeps what the units of one project share: lexed files and parsed headers."""

    def __init__(self, headers: Headers) -> None:
        self._headers = headers
        self.files = Files()
        self._parsed: dict[tuple[Section, bool], Declarations] = {}
        self._defines: dict[str, Macro] = {}

    @deep_recursion()
    def compile(self, job: Job) -> list[Unit]:
        cpp = not job.main.lower().endswith(C_SUFFIXES)
        macros = dict(prelude().macros)
        for define in (*(["__cplusplus=202002L"] if cpp else []), *job.build.defines):
            if define not in self._defines and re.match(r"[\w$]", define):
                name, equals, body = define.partition("=")
                self._defines[define] = Macro(f"{name} {body if equals else 1}")
            if macro := self._defines.get(define):
                macros[macro.name] = macro
        resolve = partial(self._headers.resolve, job.build.directories)
        preprocessor = Preprocessor(self.files, macros, resolve)
        preprocessor.run(job.main)
        scope = Scope(constant, prelude().scope)
        sources = [self._declarations(each, cpp, job.main) for each in preprocessor.sections]
        for source in sources:
            scope.add(source)
        ioctls = list(_ioctls(preprocessor, scope))
        read = {file: self.files.lines.get(file, 0) for file in preprocessor.visited}
        builder = _UnitBuilder(preprocessor, scope, sources, ioctls)
        return [builder.unit(file, job, read) for file in job.files]

    def _declarations(self, section: Section, cpp: bool, main: str) -> Declarations:
        if section.file == main:
            return Declarations(section, cpp)
        if (section, cpp) not in self._parsed:
            self._parsed[section, cpp] = Declarations(section, cpp)
        return self._parsed[section, cpp]


class _UnitBuilder:
    def __init__(
        self,
        preprocessor: Preprocessor,
        scope: Scope,
        sources: list[Declarations],
        ioctls: list[Ioctl],
    ) -> None:
        self.preprocessor, self.scope, self.sources, self.ioctls = (
            preprocessor,
            scope,
            sources,
            ioctls,
        )
        self.case_names = {ioctl.code: ioctl.name for ioctl in ioctls}

    def unit(self, file: str, job: Job, read: dict[str, int]) -> Unit:
        symbols: list[Symbol] = []
        registrations: list[Registration] = []
        problems = list(self.preprocessor.problems)
        own = [source for source in self.sources if source.file == file]
        for source in own:
            for definition in source.definitions:
                symbols.append(self._symbol(source, definition, registrations, problems))
            registrations += self._tables(source)
        if not problems and file == job.main and not job.main.lower().endswith(HEADER_SUFFIXES):
            lost = [line for source in own for line in source.error_lines]
            problems += [
                Problem(file, line, "", "a declaration was not understood") for line in lost[:1]
            ]
        return Unit(
            file,
            job.build.project,
            "_KERNEL_MODE" in self.preprocessor.macros,
            read,
            tuple(
                dict.fromkeys(each.file for each in self.sources if each.definitions or each.tables)
            ),
            tuple(symbols),
            tuple(registrations),
            tuple(self.ioctls),
            tuple(dict.fromkeys(problems)),
        )

    def _symbol(
        self,
        source: Declarations,
        definition: Definition,
        registrations: list[Registration],
        problems: list[Problem],
    ) -> Symbol:
        name, declared, body, line = definition
        scope = self.scope
        end_line = source.line_at(min(body.end, len(source.text)))
        prototype = scope.values.get(name)
        static = "::" not in name and any(
            each and is_static(each.node) for each in (declared, prototype)
        )
        symbol = Symbol(name, source.file, line, end_line, static)
        try:
            section = self.preprocessor.placed.get(name, "")
            lowered = functions.lower(scope, source, definition, section, self.case_names)
            code = pickle.dumps(lowered.function, pickle.HIGHEST_PROTOCOL)
        except Unsupported as error:
            problems.append(Problem(source.file, error.line or line, name, str(error)))
            return symbol
        except Exception as error:  # one odd function must not cost the user the whole scan
            problems.append(Problem(source.file, line, name, f"internal error: {error!r}"))
            return symbol
        registrations += lowered.registrations
        function = lowered.function
        if name.endswith(_RPC_BODY):  # Unreal calls the validator first
            lowered.callees.setdefault(name.removesuffix(_RPC_BODY) + "_Validate", line)
        specifier = prototype and prototype.node.child_by_field_name("type")
        return symbol._replace(
            parameters=tuple(each.type for each in function.variables[: function.parameters]),
            calls=lowered.callees,
            undeclared=frozenset(
                callee
                for callee in lowered.callees
                if callee not in scope.functions
                and (callee not in scope.values or scope.values[callee].source.kernel)
            ),
            marks=(*([syntax.text_of(specifier)] if specifier else []), *self._marks(function)),
            size=sum(len(block.instructions) + 1 for block in function.blocks),
            digest=hashlib.blake2b(code, digest_size=12).digest(),
            code=code,
        )

    def _marks(self, function: ir.Function) -> Iterator[str]:
        contract = function.contract
        if function.name.endswith(_RPC_BODY):  # Unreal declares the RPC without the suffix
            declared = self.scope.values.get(function.name.removesuffix(_RPC_BODY))
            if declared and declared.declarator:
                for note in declared.source.notes(declared.start, declared.declarator.start_byte):
                    yield from (
                        f"{note.name}({word})" for word in re.findall(r"\w+", note.arguments)
                    )
        for annotation in contract:
            if annotation.name in ("_Function_class_", "__drv_functionClass"):
                yield annotation.text
            elif annotation.name in ("_Dispatch_type_", "__drv_dispatchType"):
                yield f"DRIVER_OBJECT.MajorFunction[{annotation.value}]"
            elif annotation.name == "_IRQL_uses_cancel_":
                yield "DRIVER_CANCEL"

    def _tables(self, source: Declarations) -> list[Registration]:
        lowering = Variables(self.scope)
        for table in source.tables:
            assert table.declarator is not None
            name = syntax.declared_name(table.declarator)
            lowering.graph.line = source.line_at(table.node.start_byte)
            given = syntax.field(table.declarator, "value")
            if given.end_byte - given.start_byte < 100_000:
                try:
                    lowering.register_table(
                        lowering.static(name, self.scope.type_of(table)), given, name
                    )
                except (Unsupported, SyntaxError):
                    continue
        return lowering.registrations


def _ioctls(preprocessor: Preprocessor, scope: Scope) -> Iterator[Ioctl]:
    """The macros that are built, at any remove, from CTL_CODE."""
    makers = {"CTL_CODE"}
    for macro, file, line in preprocessor.defined:
        if (
            macro.body.lstrip("( ").partition("(")[0].rstrip(") ") not in makers
            and "CTL_CODE" not in macro.body
        ):
            continue
        makers.add(macro.name)
        if macro.parameters is None:
            node = syntax.parse_expression(Expander(preprocessor.macros).expand(macro.name))
            code = scope.evaluate(node) if node else None
            if code is not None:
                yield Ioctl(macro.name, code & 0xFFFFFFFF, file, line)
