"""How often find-root-cause puts a fixed function in its top five, beside plain BM25,
and without the clues from history or from patterns.

    python tests/benchmarks/root-cause/accuracy.py --repos DIR --reports DIR [--part held-out]

--repos holds git clones named `owner+name`. --reports holds each issue's title and opening post
as `owner+name-NUMBER.txt`; with --download, missing ones come from GitHub's API. A case uses the
report's first `words` words, which end before any diagnosis, and the commit `base`, which is the
last one before the day of the report.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from pathlib import Path
from unittest import mock

from kernforge.app import App
from kernforge.plugins import Plugins
from kernforge_root_cause import history, priors
from kernforge_source.index import load_index

CASES = json.loads(Path(__file__).with_name("cases.json").read_text("utf-8"))
DEPTH = 100


def report_text(case, folder, download):
    repo, number = case["issue"].split("#")
    path = folder / f"{repo.replace('/', '+')}-{number}.txt"
    if not path.exists():
        if not download:
            sys.exit(f"{path} is missing: save the report there, or pass --download")
        request = urllib.request.Request(f"https://api.github.com/repos/{repo}/issues/{number}")
        if token := os.environ.get("GITHUB_TOKEN"):
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        with urllib.request.urlopen(request, timeout=30) as reply:
            issue = json.load(reply)
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{issue['title']}\n{issue['body'] or ''}", "utf-8")
    return "".join(re.findall(r"\s*\S+", path.read_text("utf-8"))[: case["words"]])


def check_out(case, repos, work):
    """The source at `base`. Its HEAD reaches no later commit."""
    clone = repos.resolve() / case["repo"].replace("/", "+")
    clone = clone / "repo" if (clone / "repo").is_dir() else clone
    folder = work / case["base"]
    if not folder.exists():
        sources = ("*.c", "*.cpp", "*.h", "*.cs", "*.py")
        for arguments in (
            ("clone", "-q", "--shared", "--no-checkout", clone, folder),
            ("-C", folder, "sparse-checkout", "set", "--no-cone", *sources),
            ("-C", folder, "checkout", "-q", "--detach", case["base"]),
        ):
            subprocess.run(["git", *arguments], check=True, capture_output=True)
    return folder


def tokens(text):
    """Identifiers whole and split, as code search usually gives them to BM25."""
    found = []
    for word in re.findall(r"[A-Za-z_]\w*", text):
        parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", word)
        found += [word, *parts] if len(parts) > 1 else [word]
    return [word.lower() for word in found]


def bm25(app, text):
    """Okapi BM25 (k1 1.2, b 0.75) over the same functions."""
    index = load_index(app, jobs=1)
    lines = {path: index.text(path).split("\n") for path in index.files}
    functions = [symbol for symbol in index.symbols if symbol.kind == "function"]
    bodies = ["\n".join(lines[each.file][each.line - 1 : each.end_line]) for each in functions]
    documents = [Counter(tokens(body)) for body in bodies]
    mean = sum(each.total() for each in documents) / len(documents)
    holders = Counter(word for each in documents for word in each)
    query = Counter(tokens(text))

    def score(document):
        damping = 1.2 * (0.25 + 0.75 * document.total() / mean)
        return sum(
            query[word]
            * math.log(1 + (len(documents) - holders[word] + 0.5) / (holders[word] + 0.5))
            * (document[word] * 2.2 / (document[word] + damping))
            for word in sorted(query.keys() & document.keys())
        )

    ranked = sorted(zip(functions, documents, strict=True), key=lambda pair: -score(pair[1]))
    return [f"{symbol.file}:{symbol.name}" for symbol, _ in ranked[:DEPTH]]


def ours(app, text):
    result = app.call_tool("find_root_cause", {"problem": text, "limit": DEPTH})
    return [f"{each['file']}:{each['function']}" for each in result["candidates"]]


def no_history(app, text):
    with mock.patch.object(history, "from_history", return_value=()):
        return ours(app, text)


def no_patterns(app, text):
    with mock.patch.object(priors, "from_patterns", return_value=()):
        return ours(app, text)


METHODS = (ours, bm25, no_history, no_patterns)


def measure(case, options, work):
    text = report_text(case, options.reports, options.download)
    app = App(check_out(case, options.repos, work), Plugins(["root-cause"]), ["jobs=1"])
    names = (re.split("[:.]", function)[-1] for function in case["functions"])
    row = {"part": case["part"], "named": any(re.search(rf"\b{name}\b", text) for name in names)}
    for method in METHODS:
        hits = (at for at, name in enumerate(method(app, text), 1) if name in case["functions"])
        row[method.__name__] = next(hits, math.inf)
    print(f"{case['issue']:24} {case['part']:9} ours {row['ours']:<4} BM25 {row['bm25']}")
    return row


def summarise(label, rows):
    for method in [each.__name__ for each in METHODS] if rows else ():
        tops = "  ".join(f"top {k}: {sum(row[method] <= k for row in rows):2}" for k in (1, 5, 10))
        reciprocal = sum(1 / row[method] for row in rows) / len(rows)
        print(f"{label:22} {len(rows):2} cases  {method:11} {tops}  MRR {reciprocal:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repos", type=Path, required=True)
    parser.add_argument("--reports", type=Path, required=True)
    parser.add_argument("--download", action="store_true")
    parser.add_argument("--part", choices=("tuning", "held-out"))
    parser.add_argument("--work", type=Path, help="keep the checkouts here")
    options = parser.parse_args()
    started = time.process_time()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["KERNFORGE_HOME"] = scratch
        cases = [case for case in CASES if options.part in (None, case["part"])]
        rows = [measure(case, options, (options.work or Path(scratch)).resolve()) for case in cases]
    for part in ("tuning", "held-out"):
        summarise(part, [row for row in rows if row["part"] == part])
    summarise("all", rows)
    summarise("no fixed name in text", [row for row in rows if not row["named"]])
    print(f"{time.process_time() - started:.0f} s of CPU, git aside")


if __name__ == "__main__":
    main()
