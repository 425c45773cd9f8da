"""How many input-facing functions of a source tree build and run with no edits.

    python tests/benchmarks/fuzz/reach.py FOLDER [--count 40] [--seed 1] [--seconds 3]

Draws entry points of kernel-mode projects at random. Read each plausible crash that it lists, to
count the false ones. It executes the tree's code, and writes under FOLDER/.kernforge.
"""

import argparse
import random
from pathlib import Path

from kernforge.app import App
from kernforge_fuzz import runs
from kernforge_fuzz.native import session
from kernforge_fuzz.planning import Source, make_plan
from kernforge_fuzz.targets import Target, input_role


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--only", nargs="*", help="of those drawn, run just these functions")
    options = parser.parse_args()
    app = App(options.folder)
    source = Source(app)
    program = source.program()
    entries = [
        number
        for number, symbol in enumerate(program.symbols)
        if input_role(program, number) and program.units[symbol.file].kernel_mode
    ]
    drawn = random.Random(options.seed).sample(entries, min(options.count, len(entries)))
    drawn = [n for n in drawn if not options.only or program.symbols[n].name in options.only]
    reached = whole = 0
    for number in drawn:
        plan = make_plan(source, Target(program, number), None, "off")
        job = runs.job_for(app, plan.run, plan.target, options.seconds)
        native = runs.absorb(app, plan, session.fuzz(job)).native
        name = plan.run.target_symbol_name
        gaps = [each for each in native.stand_ins if each.name.startswith(f"{name} at ")]
        reached += native.reached > 0
        whole += native.reached > 0 and not gaps
        print(
            f"{native.status:9} {name} {plan.run.target_file}: {native.reached:,} reached it,"
            f" {len(native.stand_ins)} stand-ins, {len(gaps)} of its statements left out",
            flush=True,
        )
        for blocker in native.blockers:
            print(f"    {blocker.failure}: {blocker.message}")
        for crash in (each for each in native.crashes if each.plausible):
            print(f"    {crash.bug_class} at {crash.file}:{crash.line}: {crash.message}")
    print(f"{reached} of {len(drawn)} (drawn from {len(entries)}) built and were reached;")
    print(f"{whole} of them with none of their own statements left out")


if __name__ == "__main__":
    main()
