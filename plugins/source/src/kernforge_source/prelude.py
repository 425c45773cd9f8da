"""Our own declarations of the kernel, read before every unit in place of the WDK's headers."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import NamedTuple

from kernforge_source import literals, types
from kernforge_source.lower.expressions import constant
from kernforge_source.parse.declarations import Declarations
from kernforge_source.parse.scope import Scope
from kernforge_source.preprocess.macros import Macro
from kernforge_source.preprocess.preprocessor import Files, Preprocessor

_FOLDER = Path(__file__).parent / "kernel"
_STATUS = re.compile(r"(?:NDIS_)?STATUS_\w+")


class Prelude(NamedTuple):
    macros: dict[str, Macro]
    scope: Scope


@functools.cache
def prelude() -> Prelude:
    preprocessor = Preprocessor(Files(), {}, lambda *_: None)
    for header in sorted(_FOLDER.glob("*.h")):
        preprocessor.run(str(header))
    scope = Scope(constant)
    for name, macro in preprocessor.macros.items():
        if macro.parameters is None and (number := literals.integer(macro.body)):
            macro.constant = True
            status = _STATUS.fullmatch(name)
            kind = types.INT if status else types.integer(number.bits, number.signed)
            scope.constants[name] = types.wrap(number.value, kind.range), kind
    for section in preprocessor.sections:
        scope.add(Declarations(section, cpp=False, kernel=True))
    return Prelude(preprocessor.macros, scope)
