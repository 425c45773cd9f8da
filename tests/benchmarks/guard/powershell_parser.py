"""Whether we split PowerShell into the commands and words that PowerShell's own parser finds.

    python tests/benchmarks/guard/powershell_parser.py PWSH [FOLDER]

The texts are those in tests/guard, and with FOLDER every .ps1 and .psm1 below it. PowerShell only
parses them: none is run. Those that it rejects are left out.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from accuracy import OWN, labelled

from kernforge.files import read_text
from kernforge.output import echo, table
from kernforge_guard.shell import readers
from kernforge_guard.shell.syntax import Command, Text

Words = list[str | None]


def their_commands(pwsh: str, texts: list[str]) -> list[list[Words] | None]:
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder, "texts.json")
        listed.write_text(json.dumps(texts), encoding="utf-8")
        command = [pwsh, "-NoProfile", "-File", Path(__file__).with_suffix(".ps1"), listed]
        lines = subprocess.check_output(command, env=os.environ | quiet).splitlines()
    return [each["commands"] if each["valid"] else None for each in map(json.loads, lines)]


def our_commands(node: object) -> Iterator[Words]:
    if isinstance(node, Command):
        yield [
            "".join(part.text for part in word) if all(isinstance(p, Text) for p in word) else None
            for word in node.words
        ]
    for child in node if isinstance(node, list) else getattr(node, "__dict__", {}).values():
        yield from our_commands(child)


def same_words(theirs: Words, ours: Words) -> bool:
    if "--%" in theirs:  # They keep the rest as one word, which the program then splits.
        theirs = theirs[: theirs.index("--%")]
        ours = ours[: len(theirs)]
    return len(theirs) == len(ours) and all(
        one in (None, other) for one, other in zip(theirs, ours, strict=True)
    )


def compare(pwsh: str, texts: list[str]) -> list[int]:
    """Texts that parse, their commands, those that we find, and those with the same words."""
    counts = [0, 0, 0, 0]
    for text, commands in zip(texts, their_commands(pwsh, texts), strict=True):
        counts[0] += commands is not None
        ours = list(our_commands(readers.read(text, "powershell")))
        for theirs in commands or ():
            found = [each for each in ours if same_words(theirs[:1], each[:1])]
            same = any(same_words(theirs, each) for each in found)
            counts[1:] = counts[1] + 1, counts[2] + bool(found), counts[3] + same
            if not same:
                echo(f"{text!r:.100}\n  theirs {theirs!r:.200}\n  ours {found!r:.200}", err=True)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pwsh", help="the PowerShell program, version 7 or later")
    parser.add_argument("folder", type=Path, nargs="?")
    options = parser.parse_args()
    lines = (OWN.parent / "powershell_forms.txt").read_text(encoding="utf-8").splitlines()
    forms = [line.replace("␤", "\n").replace("␍", "\r") for line in lines if line[:2] != "##"]
    sets = {
        "Labelled commands": [text for shell, _, text in labelled(None) if shell == "powershell"],
        "Forms of syntax": forms,
        "The same in a loop": [f"foreach ($i in 1) {{\n{form}\n}}" for form in forms],
    }
    if options.folder:
        scripts = [*options.folder.rglob("*.ps1"), *options.folder.rglob("*.psm1")]
        sets["Scripts"] = [read_text(path) for path in sorted(scripts)]
    rows = [[name, *compare(options.pwsh, texts)] for name, texts in sets.items()]
    echo(table(("Set", "Texts", "Commands", "Found", "Same words"), rows))


if __name__ == "__main__":
    main()
