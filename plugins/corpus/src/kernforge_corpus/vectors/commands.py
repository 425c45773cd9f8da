"""`corpus vectors`."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kernforge.errors import KernforgeError
from kernforge.output import counted, format_option
from kernforge_corpus.options import limit_option, pack_option
from kernforge_corpus.reports import deliver
from kernforge_corpus.sheets import Sheet
from kernforge_corpus.suggestions import command

if TYPE_CHECKING:
    from kernforge.app import App
    from kernforge_corpus.vectors.encoder import Encoder

MODEL = "Xenova/all-MiniLM-L6-v2"

_model = click.option(
    "--model", default=MODEL, show_default=True, help="A Hugging Face model in ONNX, or its folder."
)


@click.group("vectors")
def group() -> None:
    """Find functions by meaning. Needs the `vectors` extra."""


def _require_extra() -> None:
    for module in ("numpy", "onnxruntime", "tokenizers", "huggingface_hub"):
        if find_spec(module) is None:
            raise KernforgeError(f"{module} is missing: install kernforge-corpus with [vectors]")


def _encoder(app: App, model: str) -> Encoder:
    from kernforge_corpus.vectors.encoder import Encoder

    # A folder in a cloned repository must not stand in for the default model.
    folder = app.workspace.resolve(model)
    is_folder = Path(model).is_absolute() or (model != MODEL and folder.is_dir())
    return Encoder(str(folder) if is_folder else model, app.jobs())


@group.command()
@pack_option
@_model
@format_option()
@click.pass_obj
def build(app: App, pack_root: str, model: str, output_format: str) -> None:
    """Embed the pack's functions. The first run downloads the model."""
    _require_extra()
    from kernforge_corpus.pack import open_pack
    from kernforge_corpus.vectors import recall

    result = recall.build(app, open_pack(app, pack_root), _encoder(app, model))
    work = f"{counted(result.embedded, 'text')} embedded, {result.reused:,} reused"
    sheet = Sheet(f"Indexed {counted(result.function_count, 'function')}", work, result.path)
    deliver(
        result,
        sheet.close((), command(result.pack_root, "vectors", "search", "QUERY")),
        output_format,
    )


@group.command()
@click.argument("query", nargs=-1, required=True)
@pack_option
@click.option("--tag", "tags", multiple=True, help="Prefer functions with this tag.")
@click.option("--vectors-only", is_flag=True, help="Do not merge in name, text and tag search.")
@limit_option
@_model
@format_option()
@click.pass_obj
def search(
    app: App,
    query: tuple[str, ...],
    pack_root: str,
    tags: tuple[str, ...],
    vectors_only: bool,
    limit: int,
    model: str,
    output_format: str,
) -> None:
    """Search by meaning. A hit is a lead: read the function before you cite it."""
    _require_extra()
    from kernforge_corpus.pack import open_pack
    from kernforge_corpus.vectors import recall

    pack, text = open_pack(app, pack_root), " ".join(query)
    index = recall.open_index(pack)
    result = recall.recall(
        pack, index, _encoder(app, model), text, tags, limit, merge=not vectors_only
    )
    rows = [
        (h.ea, h.name, f"{h.vector_score:.2f}", h.source_text_kind, ", ".join(h.sources))
        for h in result.results
    ]
    sheet = Sheet(text).table("", ("Address", "Function", "Cosine", "On", "Found by"), rows)
    show = command(pack.root, "show", rows[0][0]) if rows else ""
    deliver(result, sheet.close(result.warnings, show), output_format)
