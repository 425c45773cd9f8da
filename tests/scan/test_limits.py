"""The scanner's rows of docs/limits.md. Those of reading C are in tests/source."""

import sys

from attrs import evolve

from kernforge_scan.engine import explorer
from kernforge_scan.workflow.ledger import Ledger
from kernforge_source.recursion import RECURSION_LIMIT


def test_a_function_of_too_many_steps(limits, driver, monkeypatch):
    assert limits("A function")[2] == explorer.MAX_STEPS
    monkeypatch.setattr(explorer, "MAX_STEPS", 100)
    driver.project.write("long.c", f"void Long(int *a) {{ {'*a += 1;' * 101} }}")
    result = driver.run("scan", "--json").json
    [skipped] = result["skipped"]
    assert (skipped["file"], "more than 100 steps" in skipped["reason"]) == ("long.c", True)
    assert len(result["findings"]) == 2


def test_calls_are_followed_only_so_deep(limits, driver):
    """Only a call that is followed shows that this argument frees the block."""
    [depth] = limits("Calls followed into")
    text = "#include <ntddk.h>\nvoid Call1(PVOID p, int how) { if (how == 7) ExFreePool(p); }\n"
    for level in range(2, depth + 2):
        text += f"void Call{level}(PVOID p, int how) {{ Call{level - 1}(p, how); }}\n"
    for name, level in (("Within", depth), ("Past", depth + 1)):
        text += f"void {name}(PVOID p) {{ Call{level}(p, 7); ExFreePool(p); }}\n"
    driver.project.write("driver.c", text)
    result = driver.run("scan", "--json").json
    assert ([each["function"] for each in result["findings"]], result["skipped"]) == (
        ["Within"],
        [],
    )


def test_deep_source_is_scanned_and_the_recursion_limit_left_as_it_was(limits, driver):
    [depth] = limits("Nesting in a function")
    nested = "(p[1] ^ " * (depth // 2 - 10) + "1" + ")" * (depth // 2 - 10)
    driver.edit(
        "    ExFreePool(block);\n", f"    int *p = block, x = {nested}; ExFreePool(block);\n"
    )
    before = sys.getrecursionlimit()
    result = driver.run("scan", "--jobs", "1", "--json").json
    assert (len(result["findings"]), result["skipped"]) == (2, [])
    assert sys.getrecursionlimit() == before < RECURSION_LIMIT


def test_a_findings_history(limits, driver):
    [most] = limits("A finding's history")
    id = driver.scan()["Twice"]["id"]
    ledger = Ledger(driver.project.app())
    for number in range(most + 1):
        ledger.keep(evolve(ledger.findings[id], status_reason=str(number)))
    ledger.commit()
    history = driver.show(id)["history"]
    assert (len(history), history[0]["reason"]) == (most, "1")
