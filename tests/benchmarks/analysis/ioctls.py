"""Compare the IOCTL table of each checkout with two readings that share no code with it.

Dispatched, once for each file and name: a `case` label, or an operand of `==` in an `if`, in the
tree-sitter parse of a C or C++ file, that the exact front end knows as a CTL_CODE macro or that is
named IOCTL_ or FSCTL_. A switch that only logs counts too, though the table leaves it out.
Codes and handlers: the exact front end's values, and for a label whose statements make just one
call of a project function and keep or return its result, that function.
"""

import argparse
import json
import os
import re
import tempfile
from pathlib import Path

from kernforge.app import App
from kernforge.files import read_text
from kernforge_source.loading import load_program
from kernforge_source.parse import dialect, syntax

NAMED = re.compile(r"(?:IOCTL|FSCTL)_[A-Z0-9_]+(?<!_BASE)")  # a base is a device type


def descendants(node):
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += node.named_children


def sole_handler(case, program):
    names = [
        (syntax.text_of(node.child_by_field_name("function")), node.parent.type)
        for node in descendants(case)
        if node.type == "call_expression"
    ]
    own = [(name, parent) for name, parent in names if program.named(name) and "Print" not in name]
    short = case.end_point[0] - case.start_point[0] < 12
    kept = len(own) == 1 and own[0][1] in ("assignment_expression", "return_statement")
    return own[0][0] if kept and short else None


def in_condition(node):
    while node.type in ("binary_expression", "parenthesized_expression", "condition_clause"):
        node = node.parent
    return node.type == "if_statement"


def dispatched(path, codes, program):
    """Each control code that the file selects, with the handlers that are beyond doubt."""
    text = read_text(path).encode()
    found = {}
    if not any(NAMED.fullmatch(w) or w in codes for w in set(re.findall(r"\w+", text.decode()))):
        return found
    source = bytes(dialect.strip_annotations(text)[0])
    for node in descendants(syntax.parse(source, cpp=path.suffix != ".c")):
        labels = []
        if node.type == "case_statement":
            labels = [node.child_by_field_name("value")]
        elif (
            node.type == "binary_expression"
            and node.children[1].type == "=="
            and in_condition(node)
        ):
            labels = node.named_children
        for name in (syntax.text_of(label) for label in labels if label):
            if NAMED.fullmatch(name) or name in codes:
                handler = node.type == "case_statement" and sole_handler(node, program)
                found.setdefault(name, set()).update([handler] if handler else [])
    return found


def score(root):
    app = App(root)
    rows = app.call_tool("analyze_project", {"jobs": 1})["ioctls"]
    with app.executor(1) as executor:
        program = load_program(app, executor)
    codes = {}
    for ioctl in program.ioctls:
        codes.setdefault(ioctl.name, set()).add(ioctl.code)
    truth = {
        (app.workspace.relative(file), name): handlers
        for file in program.lines
        for name, handlers in dispatched(Path(file), codes, program).items()
    }
    ours = {}
    for row in rows:
        # A handler that tests its code again is covered by the row that leads to it.
        for file in (row["file"], row["handler_file"]):
            ours.setdefault((file, row["name"]), []).append(row)
    found = [key for key in truth if key in ours]
    names = {name for _, name in truth}
    with_code = [key for key in found if key[1] in codes]
    with_handler = [key for key in found if truth[key]]
    wrong_code = [k for k in with_code if any(r["code"] not in codes[k[1]] for r in ours[k])]
    wrong_handler = [
        k for k in with_handler if not truth[k] & {r["handler"].split("::")[-1] for r in ours[k]}
    ]
    return {
        "tree": root.name,
        "dispatched": len(truth),
        "found": len(found),
        "names": len(names),
        "names_missed": sorted(names - {row["name"] for row in rows}),
        "with_a_code": sum(ours[key][0]["code"] is not None for key in found),
        "codes_agree": [len(with_code) - len(wrong_code), len(with_code)],
        "handlers_agree": [len(with_handler) - len(wrong_handler), len(with_handler)],
        "rows": len(rows),
        "missed": sorted(truth.keys() - ours.keys()),
        "extra": sorted({(row["file"], row["name"]) for row in rows} - truth.keys()),
        "wrong_code": wrong_code,
        "wrong_handler": wrong_handler,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path, nargs="+")
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("KERNFORGE_HOME", home)
        for checkout in parser.parse_args().checkouts:
            print(json.dumps(score(checkout.resolve())), flush=True)
