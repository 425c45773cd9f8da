"""What the operations are asked, and the settings. Kept light for the entry module."""

from __future__ import annotations

from attrs import frozen

from kernforge.contracts import argument
from kernforge.settings import setting

ISSUES_FILE = ".kernforge/root_cause/github_issues.json"
PACK_FILE = ".kernforge/root_cause/pattern_pack.json"
MAX_SYMPTOM = 4 << 20
_PACKS = "More pattern packs: files or folders."


@frozen
class RootCauseSettings:
    github_api: str = setting(
        "https://api.github.com",
        "The API that root-cause-patterns github-search asks, and sends your token to.",
        "personal",
    )


@frozen
class FindRequest:
    problem: str = argument(help="The symptom: prose, a log, a stack trace or debugger output.")
    pattern_pack_paths: tuple[str, ...] = argument((), _PACKS, path=True)
    paths: tuple[str, ...] = argument((), "Files and folders to search.", path=True)
    limit: int = argument(5, "How many causes to give, up to 100.")
    since: str = argument("", "A git revision that still worked.")
    with_model: bool = argument(False, "Also have the user's model read the source: slow and paid.")


@frozen
class MatchRequest:
    problem: str = argument(help="The symptom.")
    types: tuple[str, ...] = argument((), "Project types; by default those of the workspace.")
    pattern_pack_paths: tuple[str, ...] = argument((), _PACKS, path=True)


@frozen
class SearchRequest:
    words: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    limit: int = 20
    out: str = ""
    max_wait: int = 120
