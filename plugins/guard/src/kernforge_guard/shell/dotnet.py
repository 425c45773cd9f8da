"""PowerShell's operators, and the .NET members that build paths, delete, download or launch."""

from __future__ import annotations

from kernforge_guard.shell import effects, paths
from kernforge_guard.shell.expand import expand
from kernforge_guard.shell.rulebook import built_in
from kernforge_guard.shell.syntax import Block, Member
from kernforge_guard.shell.values import DOWNLOAD, SECRET, UNSET, decode_base64, derived

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kernforge_guard.shell.walk import Walk

_SAME = (
    *("fullname", "path", "pspath", "providerpath", "name", "content", "tostring", "trim"),
    *("trimend", "tolower", "toupper", "root", "source", "where"),
)
_FIRST_ARGUMENT = ("getstring", "getfullpath", "new", "getbytes")


def evaluate(walk: Walk, member: Member) -> list[str]:
    target = expand(walk, member.target)
    words = member.arguments or []
    if member.name == "foreach" and words and words[0] and isinstance(words[0][0], Block):
        return walk.loop("_", target, words[0][0].body)
    lists = [expand(walk, word) for word in words]
    static = len(target) == 1 and target[0][:1] == "["
    arguments = [value for values in lists for value in values]
    done = None
    if member.arguments is not None:
        done = _effect(walk, member.name, [] if static else target, arguments)
    if done is None:
        done = _value(walk, member.name, target, arguments or [""])
    return [walk.charged(value) for value in done]


def _effect(walk: Walk, name: str, target: list[str], arguments: list[str]) -> list[str] | None:
    first, second = [*arguments, "", ""][:2]
    if name in ("delete", "deletedirectory", "deletefile", "deletefolder"):
        named = target if target and first in ("", "true", "false") else [first]
        for path in named:
            if "shadowcopy" in path.lower():
                walk.flag("disk.backups", path)
            whole = name in ("deletedirectory", "deletefolder")
            effects.delete(walk, path, recursive=whole or "true" in arguments)
    elif name.startswith(("writeall", "appendall")):
        effects.write(walk, first, [second], appends=name[0] == "a")
    elif name in ("move", "copy") and second:
        effects.transfer(walk, [first], second, moves=name == "move")
    elif name.startswith(("readall", "opentext")):
        return effects.read(walk, first)
    elif name.startswith("downloadfile"):
        effects.write(walk, second, [DOWNLOAD])
    elif name.startswith(("download", "openread", "getstringasync")):
        return [DOWNLOAD]
    elif name.startswith(("upload", "postasync")):
        if any(SECRET in each or effects.names_secret(walk, each) for each in arguments):
            walk.flag("network.secret", first)
    elif name in ("create", "invokescript", "newscriptblock", "addscript", "run", "exec"):
        return walk.run_text(first, "cmd" if name in ("run", "exec") else "powershell")
    elif name == "start" and not target:
        return walk.run_text(f'"{first}" {second}', "cmd")
    else:
        return None
    return []


def _value(walk: Walk, name: str, target: list[str], arguments: list[str]) -> list[str]:
    first = arguments[0]
    if name in _SAME or name[0] == "[":
        return target
    if name in _FIRST_ARGUMENT:
        return [first]
    if name == "+":
        return [target[0] + first] if len(target) == 1 else target + arguments
    if name == "-f" and target:
        text = target[0]
        for number, argument in enumerate(arguments[:10]):
            text = walk.charged(text.replace(f"{{{number}}}", argument[:999]))
        return [text]
    if name == "-join":
        return [first[:80].join(target)]
    if name in ("replace", "-replace") and first and len(arguments) == 2:
        return [each.replace(first, arguments[1][:80]) for each in target]
    if name in ("combine", "join"):
        return ["/".join(arguments)]
    if name in ("parent", "directory", "directoryname"):
        return [f"{paths.without_everything(each)}/.." for each in target]
    if name == "frombase64string":
        return [decode_base64(first)]
    if name == "gettemppath":
        return [walk.places.environment("TEMP") + "/"]
    if name == "getenvironmentvariable":
        return walk.variable(f"env:{first}")
    if name == "getfolderpath":
        return [built_in("places")["special-folders"].get(first.lower(), UNSET)]
    if target == ["[environment+specialfolder]"]:
        return [name]
    return derived(target + arguments)
