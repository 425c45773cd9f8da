"""Corpus builds and MCP calls, beside PseudoForge's `tools/kernel_corpus` or at ten times the size.

    python tests/benchmarks/corpus/speed.py [--corpus DIR] --peer PSEUDOFORGE_CHECKOUT
    python tests/benchmarks/corpus/speed.py --scale

Each side builds its own pack and serves it over pipes. A call's time is the server process's CPU
time, protocol included, averaged over calls after one to warm up. No search or neighbourhood is
asked for twice. Building needs a POSIX system, for the child's peak memory.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import kernel
import psutil

from kernforge_corpus.ontology import builtin

OURS = [sys.executable, "-m", "kernforge", "--plugins", "corpus,mcp"]
VERBS = "create open query insert remove allocate free lock flush map notify delete"
NOUNS = "process thread token section file device key pool handle irp driver hive"


def built(command):
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return {"build, s": usage.ru_utime + usage.ru_stime, "build, MiB": usage.ru_maxrss / 1024}


@contextlib.contextmanager
def server(command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        numbers = itertools.count()

        def send(message):
            child.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
            child.stdin.flush()

        def ask(method, params):
            send({"id": next(numbers), "method": method, "params": params})
            while "id" not in (reply := json.loads(child.stdout.readline())):
                pass
            assert not reply["result"].get("isError"), reply
            return reply["result"]

        client = {"name": "benchmark", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        ask("initialize", hello)
        send({"method": "notifications/initialized"})
        yield ask, psutil.Process(child.pid)


def workloads(pack, repeats):
    with contextlib.closing(sqlite3.connect(pack / "corpus.sqlite")) as database:
        eas = [
            ea for (ea,) in database.execute("SELECT DISTINCT src_ea FROM call_edges ORDER BY 1")
        ]
        ranking = "SELECT dst_ea FROM call_edges GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 201"
        hubs = [{"ea": ea, "depth": 2} for (ea,) in database.execute(ranking)][::-1]
    chance = random.Random(1)
    queries = [" ".join(pair) for pair in itertools.product(VERBS.split(), NOUNS.split())]
    chance.shuffle(queries)
    around = [{"ea": ea, "depth": 2} for ea in chance.sample(eas, 402)]
    wide = {"limit": 120} | ({"max_chars": 200_000} if repeats > 1 else {})
    return {
        "an empty call": ("list_atlas_pages", [{}] * 201),
        "search": ("search_functions", [{"query": query} for query in queries]),
        "neighbours, 20 nodes": ("get_neighbors", around[:201]),
        "neighbours, 120 nodes": ("get_neighbors", [each | wide for each in around[201:]]),
        "hubs' neighbours, 120": ("get_neighbors", [each | wide for each in hubs]),
        "lifecycle": ("trace_lifecycle", [{"topic": t} for t in builtin()][: 2 * repeats]),
        "atlas": ("generate_atlas", [{"output_dir": str(pack / "reports/atlas")}] * (1 + repeats)),
    }


def served(command, pack, repeats):
    times = {}
    with server(command) as (ask, process):
        for label, (tool, calls) in workloads(pack, repeats).items():
            cold = sum(process.cpu_times()[:2])
            ask("tools/call", {"name": tool, "arguments": calls[0]})
            before = sum(process.cpu_times()[:2])
            if label in ("search", "neighbours, 20 nodes"):
                times[f"first {label.partition(',')[0]}, ms"] = 1000 * max(before - cold, 0.001)
            for arguments in calls[1:]:
                ask("tools/call", {"name": tool, "arguments": arguments})
            spent = sum(process.cpu_times()[:2]) - before
            times[f"{label}, ms"] = 1000 * spent / (len(calls) - 1)
        times["server, MiB"] = process.memory_info().rss / 2**20
    return times


def ours(corpus, pack):
    figures = built([*OURS, "corpus", "build", corpus, "--pack", pack])
    return figures | served([*OURS, "mcp", "serve", "--pack", pack], pack, 4)


def peer(checkout, corpus, pack):
    tools = checkout / "tools/kernel_corpus"
    where = ["--pack-root", pack]
    figures = built([sys.executable, tools / "builder.py", "--corpus-root", corpus, *where])
    return figures | served([sys.executable, tools / "mcp_server.py", *where], pack, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--scale", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["KERNFORGE_HOME"] = str(scratch / "home")
        corpus = (options.corpus or scratch / "corpus").resolve()
        if not options.corpus:
            kernel.write(corpus, 29_964)
        first, second, heading = ours(corpus, scratch / "pack"), {}, ""
        if options.scale:
            subprocess.run([sys.executable, kernel.__file__, scratch / "big", "299640"], check=True)
            second, heading = ours(scratch / "big", scratch / "big-pack"), "ten times"
        elif options.peer:
            second, heading = peer(options.peer, corpus, scratch / "peer"), "PseudoForge"
    print(f"{'':28}{'Kernforge':>12}{heading:>12}")
    for label, value in first.items():
        other = f"{second[label]:12,.1f}{second[label] / value:8.1f}x" if second else ""
        print(f"{label:28}{value:12,.1f}{other}")


if __name__ == "__main__":
    main()
