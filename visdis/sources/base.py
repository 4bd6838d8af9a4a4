"""The two protocols that a source fulfils, and the options it is opened with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from visdis.model import Candidate, Hit, Page


class QuerySource(Protocol):
    """Proposes text queries for a keyword."""

    name: str  # shown as a candidate's origin; its answers are stored under it

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        """Commonest first. `results` are the keyword's own. Raises VisdisError when it cannot answer."""


class PictureSource(Protocol):
    """Answers a text query with ranked pictures. Opening one is cheap: it reads or asks on first use."""

    name: str  # searches are stored under it, and `open_source(name)` opens it again
    live: bool = False  # a web service, so slow and worth a quick first pass
    notice: str = ""  # what the source's terms ask us to show

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        """One page of results. `query` equals `keyword` for the keyword's own results."""

    def query_sources(self) -> Sequence[QuerySource]:
        """Where this source's candidates come from. When empty, the general discovery sources serve."""
        return ()

    def version(self) -> str:
        """Changes whenever local data does, which starts a new snapshot."""
        return ""

    def keywords(self) -> Sequence[str]:
        """Keywords to offer the user, where the source knows them."""
        return ()

    def metered_calls(self, pictures: int) -> int:
        """How many calls from the user's quota one query of this many pictures may cost."""
        return 0


@dataclass(frozen=True)
class SourceOptions:
    """What the user or the app's operator allows and supplies."""

    unpack_to: Path  # archives are unpacked in a folder of their own under it
    roots: tuple[Path, ...] | None = None  # the only folders that may be read; None allows all
    reusable_only: bool = False  # only licences that allow reuse
    allow_private: bool = False  # download from private and loopback addresses too
    ngram_files: tuple[Path, ...] = ()  # Google Books exports
    rank_by_looks: Callable[[str, Sequence[Hit]], Sequence[Hit]] | None = None  # searches pictures without text
