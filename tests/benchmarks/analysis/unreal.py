"""Compare the Unreal graph of each checkout with a plain line-by-line count of its macros."""

import argparse
import json
import re
from pathlib import Path

from kernforge.app import App
from kernforge.files import read_text

SIGNS = {
    "types": r"U(?:CLASS|STRUCT|ENUM|INTERFACE)\(",
    "rpcs": r"UFUNCTION\((?:[^\"\n]*[ ,])?(?:Server|Client|NetMulticast)\b",
    "replicated": r"UPROPERTY\(.*\bReplicated(?:Using)?\s*[,)=]",
}


def score(root):
    result = App(root).call_tool("analyze_project", {})
    graph = json.loads(Path(result["artifacts"]["unreal_graph"]).read_bytes())
    headers = "\n".join(read_text(path) for path in root.rglob("*.h"))
    counts = {part: len(re.findall(rf"(?m)^\s*{sign}", headers)) for part, sign in SIGNS.items()}
    suffixes = ("*.Build.cs", "*.Target.cs", "*.uproject", "*.uplugin")
    counts["modules"] = sum(len(list(root.rglob(suffix))) for suffix in suffixes)
    return {
        "tree": root.name,
        **{part: [len(graph[part]), count] for part, count in counts.items()},
        "rpcs_with_implementation": sum(bool(rpc["implementation"]) for rpc in graph["rpcs"]),
        "registered": sum(each["registered"] for each in graph["replicated"]),
        "unsupported_claims": result["unsupported_claims"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path, nargs="+")
    for checkout in parser.parse_args().checkouts:
        print(json.dumps(score(checkout.resolve())))
