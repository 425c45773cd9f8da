"""Tokens in the text that an agent always loads, by GPT-2's tokenizer.

    pip install tokenizers
    python tests/benchmarks/guard/tokens.py

The longest opening is stood in for by as many bytes of docs/guard-continuity.md.
"""

from pathlib import Path

from harness import scratch_project
from tokenizers import Tokenizer

from kernforge.output import echo, table
from kernforge_guard import continuity, hosts, skills

PROSE = Path(__file__).parents[3] / "docs" / "guard-continuity.md"


def main() -> None:
    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2").compile()
    with scratch_project() as root:
        call = hosts.Call("claude", b"{}")
        call.root = str(root)
        opening = continuity.opening(call)
    texts = {
        "Every name and description": "".join(
            f"- {each.name}: {each.description}\n" for each in skills.everything()
        ),
        "The opening in a new project": opening,
        "The longest opening": PROSE.read_text("utf-8")[: continuity.MAX_OPENING_BYTES],
    }
    rows = [(name, len(tokenizer.encode(text).ids)) for name, text in texts.items()]
    echo(table(("Text", "Tokens"), rows))


if __name__ == "__main__":
    main()
