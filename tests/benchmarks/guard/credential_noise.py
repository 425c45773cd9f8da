"""What the credential rules find in a tree that should hold none.

python tests/benchmarks/guard/credential_noise.py Windows-driver-samples
"""

import argparse
from pathlib import Path

from kernforge import KernforgeError, git
from kernforge.files import read_text
from kernforge.output import echo
from kernforge_guard import credentials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    sizes, flagged = [], 0
    for name in git.walk(folder):
        try:
            text = read_text(folder / name)
        except KernforgeError:  # binary
            continue
        sizes.append(len(text))
        if found := next(credentials.find(text), None):
            flagged += 1
            echo(f"{name}: {found[0]}")
    echo(f"{flagged} of {len(sizes):,} text files ({sum(sizes) / 1e6:.0f} MB) would be stopped")


if __name__ == "__main__":
    main()
