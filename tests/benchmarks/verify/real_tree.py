"""How much the file checks report on a tree that is believed sound, and what they cost.

python tests/benchmarks/verify/real_tree.py CHECKOUT
"""

import sys
import time
from collections import Counter
from pathlib import Path

from kernforge.app import App
from kernforge.output import echo, table
from kernforge_verify.checks import Checks


def main() -> None:
    counts: Counter[tuple[str, str]] = Counter()
    began = time.process_time()
    for step in Checks(App(Path(sys.argv[1])), (), full=True).steps():
        assert step.run
        result = step.run()
        counts[step.label.split()[0], result.status] += 1
        if result.status != "passed":
            echo(f"{result.status}: {step.label}\n{result.detail}\n")
    echo(table(("check", "result", "files"), [(*key, n) for key, n in sorted(counts.items())]))
    echo(f"{time.process_time() - began:.1f} s of CPU")


if __name__ == "__main__":
    main()
