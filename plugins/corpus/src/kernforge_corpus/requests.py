"""What the tools take. Light to import, because listing any plugin's tools needs it."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

from kernforge.contracts import argument
from kernforge_corpus.records import PackRequest, Paging

ATLAS = "reports/atlas"
FUNCTION_HELP = "A name or an address: NtClose, nt!NtClose+0x1a, 0x140001260 or 00000001`40001260."
_OUTPUT_HELP = "Also save it in the pack, as evidence-packs/NAME.json."

Kind = Literal["cleaned", "raw", "diff", "disassembly"]
Direction = Literal["both", "callers", "callees"]


@frozen(kw_only=True)
class BuildRequest(PackRequest):
    folder: str = argument(help="A PseudoForge corpus, or a tree of C source.", path=True)
    overwrite: bool = argument(False, "Replace the pack if there is one.")
    max_cleaned_chars: int = argument(4000, "How much of each function's code to index.")
    defines: tuple[str, ...] = argument((), "For source: macros, as NAME or NAME=VALUE.")
    include_dirs: tuple[str, ...] = argument((), "For source: folders of headers.", path=True)


@frozen(kw_only=True)
class SearchRequest(Paging, PackRequest):
    query: str = argument("", "Words or identifiers, such as: create process.")
    tags: tuple[str, ...] = argument((), "Only functions with all of these tags.")
    name_regex: str = argument("", "Only names that this Python expression finds. Case counts.")


@frozen(kw_only=True)
class _ValueRequest(SearchRequest):
    query: str = argument("", "Text that the value contains, in any letter case.")


@frozen(kw_only=True)
class ImportRequest(_ValueRequest):
    import_query: str = argument("", "Another name for `query`.")


@frozen(kw_only=True)
class StringRequest(_ValueRequest):
    string_query: str = argument("", "Another name for `query`.")


@frozen(kw_only=True)
class DataRequest(_ValueRequest):
    data_query: str = argument("", "Another name for `query`.")


@frozen(kw_only=True)
class FunctionRequest(PackRequest):
    ea: str | int = argument(help=FUNCTION_HELP)
    load_base: str = argument("", "Where the image is loaded, if `ea` is from a running kernel.")
    include_excerpt: bool = argument(True, "Include the start of its code.")
    include_artifacts: bool = argument(True, "Include the paths of its files.")
    include_data_refs: bool = argument(True, "Include the global data that it uses.")
    data_ref_limit: int = argument(50, "The most data references to give; at most 200.")
    include_disassembly: bool = argument(False, "Include its disassembly, if the corpus has it.")
    max_disassembly_chars: int = argument(8000, "At most 50000.")


@frozen(kw_only=True)
class CodeRequest(PackRequest):
    ea: str | int = argument(help=FUNCTION_HELP)
    kind: Kind = argument("cleaned", "Which text of the function to read.")
    page: int = argument(1, "Counted from 1.")
    page_lines: int = argument(300, "Lines on a page; at most 2000.")


@frozen(kw_only=True)
class NeighborsRequest(Paging, PackRequest):
    ea: str | int = argument(help=FUNCTION_HELP)
    direction: Direction = argument("both", "Which way to follow calls.")
    depth: int = argument(1, "How many calls away; at most 3.")


@frozen(kw_only=True)
class PathsRequest(PackRequest):
    source: str | int = argument(help=f"The caller. {FUNCTION_HELP}")
    target: str | int = argument(help="The function to reach, spelled in the same ways.")
    max_depth: int = argument(8, "The most calls in a path; at most 32.")
    max_paths: int = argument(5, "At most 50.")


@frozen(kw_only=True)
class DiffRequest(Paging):
    pack_root_a: str = argument(help="The older pack.", path=True)
    pack_root_b: str = argument(help="The newer pack.", path=True)
    name_regex: str = argument("", "Only functions whose names this expression finds.")
    function: str = argument("", "Only this function, with a diff of its code.")


@frozen(kw_only=True)
class EvidenceRequest(PackRequest):
    eas: tuple[str | int, ...] = argument(help="Names or addresses of up to 200 functions.")
    topic: str = argument(help="A label for what they are evidence of.")
    output_path: str = argument("", _OUTPUT_HELP)


@frozen(kw_only=True)
class LifecycleRequest(PackRequest):
    topic: str = argument(
        help="process_object, thread_object, file_object, driver_object, device_object, "
        "registry_key, section_object, module_image, or the topic of a user's ontology."
    )
    ontology: str = argument("", "An ontology file to use in place of the topic's.", path=True)
    max_seeds: int = argument(32, "The most functions to select; at most 200.")
    depth: int = argument(2, "How many calls to follow from the seeds; at most 4.")
    output_path: str = argument("", _OUTPUT_HELP)


@frozen(kw_only=True)
class AtlasRequest(PackRequest):
    output_dir: str = argument(ATLAS, "A folder inside the pack.")
    limit: int = argument(24, "Functions on a page; at most 80.")


@frozen(kw_only=True)
class ReadRequest(PackRequest):
    page: str = argument(help="Its name, such as process or object-manager.md.")
    max_chars: int = argument(12_000, "At most 50000.")


@frozen(kw_only=True)
class ValidateRequest(PackRequest):
    include_derived: bool = argument(False, "Also check saved evidence packs and atlas pages.")
    evidence_packs: tuple[str, ...] = argument((), "Evidence packs to check.", path=True)
    atlas_pages: tuple[str, ...] = argument((), "Atlas pages to check.", path=True)
