"""Where the patterns that fit a symptom point in this workspace."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from kernforge_root_cause.clues import Clue
from kernforge_root_cause.code import Code
from kernforge_root_cause.fulltext import rarity, relative
from kernforge_root_cause.patterns import Match, Pattern
from kernforge_root_cause.words import IDENTIFIER

MAX_PATTERNS = 4

_IMPORTS = {
    "windows_kernel_driver": r"(?i)^(?:ntddk|wdm|wdf|ntifs|fltkernel|ndis|storport)\.h$",
    "unreal5_game_client": r"^CoreMinimal\.h$",
    "unreal5_game_server": r"^CoreMinimal\.h$",
    "web_backend": r"^(?:flask|django|fastapi|aiohttp|express|koa|fastify|@nestjs|net/http|axum"
    r"|actix_web|org\.springframework|Microsoft\.AspNetCore|github\.com/gin-gonic)\b",
    "web_frontend": r"^(?:react|vue|svelte|@angular)\b",
    "server": r"^(?:net$|socket$|asyncio$|sys/socket\.h|tokio|System\.Net\.Sockets|java\.net)",
    "go_cli_agent": r"^(?:flag|os/exec|github\.com/spf13/cobra|argparse|click|typer|clap|commander"
    r"|System\.CommandLine)\b",
}
_NAMES = {
    "windows_kernel_driver": ("DriverEntry", "IoCompleteRequest"),
    "windows_user_service": ("SetServiceStatus", "ServiceMain", "ServiceBase", "OnStop"),
}


def project_types(code: Code) -> list[str]:
    """The kinds of project in the workspace, by what its source imports and calls."""
    imports = "\n".join({name for file in code.index.files.values() for name in file.imports})
    found = {kind for kind, sign in _IMPORTS.items() if re.search(sign, imports, re.M)}
    found |= {kind for kind, names in _NAMES.items() if any(name in code.users for name in names)}
    if any(path.lower().endswith((".uproject", ".uplugin")) for path in code.index.others):
        found |= {"unreal5_game_client", "unreal5_game_server"}
    return sorted(found)


def kernel_files(code: Code) -> set[str]:
    """The files that include a kernel header, at any remove."""
    files, sign = code.index.files, _IMPORTS["windows_kernel_driver"]
    direct = {path for path in files if re.search(sign, "\n".join(files[path].imports), re.M)}
    return {path for path in files if direct and not direct.isdisjoint(code.index.visible(path))}


def from_patterns(code: Code, matches: Sequence[Match]) -> Iterator[Clue]:
    vocabulary = {identifier: _folded(identifier) for identifier in code.users} if matches else {}
    for match in matches[:MAX_PATTERNS]:
        pattern = match.pattern
        scores: dict[int, float] = defaultdict(float)
        seen: dict[int, list[str]] = defaultdict(list)
        for signal in (*pattern.code_signals, *pattern.state_variables):
            holders = _holders(code, vocabulary, signal)
            for number, identifier in holders.items():
                scores[number] += rarity(len(holders), len(code.functions))
                seen[number].append(identifier)
        for number, score in relative(scores).items():
            likely = 1 if _in_likely_file(pattern, code.symbols[number].file) else 0.8
            note = f"{pattern.title} ({', '.join(list(dict.fromkeys(seen[number]))[:3])})"
            yield Clue(
                "pattern", number, 0.4 * match.score * score * likely, note, subject=pattern.id
            )


def signal_line(code: Code, number: int, pattern: Pattern) -> int:
    """The first line with the pattern's leading signal among those that the function has."""
    body = list(code.statements(number).items())[1:]
    for signal in map(_folded, pattern.code_signals):
        for line, statement in body:
            if signal and signal in _folded(statement):
                return line
    return 0


def _folded(text: str) -> str:
    """The same for `retry_count` and `RetryCount`."""
    return text.lower().replace("_", "")


def _holders(code: Code, vocabulary: dict[str, str], signal: str) -> dict[int, str]:
    """The functions that have every word of a signal, each inside some identifier."""
    holders: dict[int, str] | None = None
    for word in map(_folded, IDENTIFIER.findall(signal)):
        fitting = [identifier for identifier, folded in vocabulary.items() if word in folded]
        found = {number: name for name in fitting for number in code.users[name]}
        holders = found if holders is None else {n: holders[n] for n in holders if n in found}
    return holders or {}


def _in_likely_file(pattern: Pattern, path: str) -> bool:
    parts = (part.strip("*").replace("\\", "/").lower() for part in pattern.likely_files)
    return any(part in path.lower() for part in parts)
