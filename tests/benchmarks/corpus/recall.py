"""Text search, vectors and both, on model-labelled paraphrases of functions in `filesys/fastfat`.

python tests/benchmarks/corpus/recall.py PACK    (a new pack, with no vector index)
"""

import sys
import time
from collections import Counter
from pathlib import Path

from kernforge.app import App
from kernforge_corpus import search
from kernforge_corpus.pack import load
from kernforge_corpus.vectors import recall
from kernforge_corpus.vectors.commands import MODEL
from kernforge_corpus.vectors.encoder import Encoder

QUERIES = {
    "erase a file": "FatDeleteFile",
    "make a new folder": "FatCreateNewDirectory",
    "shrink the space that a file takes": "FatTruncateFileAllocation",
    "release clusters on disk": "FatDeallocateDiskSpace",
    "unmount the drive": "FatDismountVolume",
    "give a file another name": "FatSetRenameInfo",
    "is the folder empty": "FatIsDirectoryEmpty",
    "validate the boot record": "FatIsBootSectorFat",
    "defragment by relocating a file": "FatMoveFile",
    "list the contents of a folder": "FatQueryDirectory",
    "change the disk's name": "FatSetFsLabelInfo",
    "fill a range with nulls": "FatZeroData",
    "convert timestamps": "FatNtTimeToFatTime",
    "pin the caller's memory": "FatLockUserBuffer",
    "the machine is powering off": "FatCommonShutdown",
    "device was unplugged without warning": "FatPnpSurpriseRemove",
    "check permissions on a file": "FatCheckFileAccess",
    "join two extents": "FatMergeAllocation",
    "hand a request to a worker thread": "FatFsdPostRequest",
    "warn the user of a damaged file": "FatPopUpFileCorrupt",
}


def main(root):
    pack, encoder = load(Path(root).resolve()), Encoder(MODEL, 1)
    started = time.process_time()
    built = recall.build(App(), pack, encoder)
    print(f"{built.embedded} texts embedded in {time.process_time() - started:.1f} s of CPU")
    index, found = recall.open_index(pack), Counter()
    for query, name in QUERIES.items():
        (ea,) = pack.named(name)
        found["text"] += ea in search.find(pack, query, limit=10).why
        for label, merge in (("vectors", False), ("merged", True)):
            hits = recall.recall(pack, index, encoder, query, (), 10, merge=merge).results
            found[label] += any(hit.ea == ea for hit in hits)
    print(f"in the first ten, of {len(QUERIES)}: {dict(found)}")


if __name__ == "__main__":
    main(sys.argv[1])
