"""CPU time and peak memory of a map, and of reruns after one edit, beside a bare parse and walk.

Give it a checkout, which it copies and leaves untouched. It exits with 1 if the last rerun
differs from a run with no cache.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "scan"))
from measure import measure

BARE = """
import pathlib, sys, tree_sitter, tree_sitter_c, tree_sitter_cpp
grammars = (tree_sitter_c.language(), tree_sitter_cpp.language())
c, cpp = (tree_sitter.Parser(tree_sitter.Language(grammar)) for grammar in grammars)
for path in pathlib.Path(sys.argv[1]).read_text("utf-8").splitlines():
    cursor = (c if path.endswith(".c") else cpp).parse(pathlib.Path(path).read_bytes()).walk()
    done = False
    while not done:
        cursor.node.type
        if not cursor.goto_first_child():
            while not (done or cursor.goto_next_sibling()):
                done = not cursor.goto_parent()
"""
PER_RUN = {"id", "created_at", "previous", "changes"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--edits", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        tree = scratch / "tree"
        shutil.copytree(options.checkout, tree, ignore=shutil.ignore_patterns(".git", ".kernforge"))
        # Bytecode is kept, as it is for an installed package.
        environment = {
            "KERNFORGE_HOME": str(scratch / "home"),
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
        }

        def analyze(workspace: Path, *more: str):
            command = ["-m", "kernforge", "-C", str(workspace), "analyze-project", "--jobs", "1"]
            return measure([sys.executable, *command, *more], environment)

        def snapshot() -> dict:
            data = json.loads((tree / ".kernforge/analysis/latest/snapshot.json").read_bytes())
            return {key: value for key, value in data.items() if key not in PER_RUN}

        (scratch / "warm").mkdir()
        (scratch / "warm/a.c").write_text("void a(void) { b(); }")
        (scratch / "warm/b.c").write_text("void b(void) {}")
        analyze(scratch / "warm")
        cold = analyze(tree)
        first = snapshot()
        sources = [
            path for path in first["stamps"] if path.lower().endswith((".c", ".cpp", ".h", ".hpp"))
        ]
        (scratch / "files").write_text("\n".join(str(tree / path) for path in sources), "utf-8")
        bare = measure([sys.executable, "-c", BARE, str(scratch / "files")], environment)
        editable = [path for path in sources if path.endswith(".c")]
        reruns = []
        for number in range(options.edits):
            with (tree / editable[number * len(editable) // options.edits]).open("ab") as file:
                file.write(b"\nvoid Added%d(void) { KeWaitForSingleObject(0); }\n" % number)
            reruns.append(analyze(tree).cpu)
        warm = snapshot()
        second_cold = analyze(tree, "--no-cache")
        same = warm == snapshot()
    mapping, rerun = statistics.mean([cold.cpu, second_cold.cpu]), statistics.median(reruns)
    figures = {
        "lines": first["stats"]["lines"],
        "bare_cpu": bare.cpu,
        "map_cpu": mapping,
        "map_over_bare": mapping / bare.cpu,
        "map_peak_mib": cold.peak_mib,
        "rerun_cpu": rerun,
        "rerun_over_map": rerun / mapping,
        "rerun_over_bare": rerun / bare.cpu,
    }
    print(json.dumps({key: round(value, 2) for key, value in figures.items()} | {"same": same}))
    return not same


if __name__ == "__main__":
    sys.exit(main())
