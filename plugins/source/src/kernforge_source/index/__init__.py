"""A quick index of symbols and calls in nine languages. It needs the `index` extra.

    index = load_index(app)
    for number in index.find("Dispatch"):
        print(index.symbols[number].file, [index.symbols[n].name for n in index.callees[number]])

Each file is read alone, with no macro expansion, so the index is several times cheaper than
`kernforge_source.loading` and sees every `#if` branch, but it knows no types.
"""

from kernforge_source.index.linking import Index
from kernforge_source.index.loading import load_index, source_paths
from kernforge_source.index.model import Definition, Skipped, SourceFile

__all__ = ["Definition", "Index", "Skipped", "SourceFile", "load_index", "source_paths"]
