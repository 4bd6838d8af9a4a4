"""The protocols that a source fulfils, and the options it is opened with."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from visdis.errors import BadPicture, VisdisError
from visdis.packs.measurements import Measurements
from visdis.packs.runs import PackedRun
from visdis.params import LAYOUTS
from visdis.types import Candidate, Hit, Label, Page, Reading


class QuerySource(Protocol):
    """Proposes text queries for a keyword."""

    name: str  # shown as a candidate's origin; its answers are stored under it

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        """Commonest first. `results` are the keyword's own. Raises VisdisError when it cannot answer."""


class PictureReader(Protocol):
    """Supplies the bytes of hits. What a hit's `location` means is known to its reader alone."""

    def stamp(self, hit: Hit) -> str:
        """Changes whenever reading the hit again might end differently."""

    def read(self, hits: Sequence[Hit]) -> Generator[tuple[Hit, bytes | BadPicture]]:
        """Every hit with its bytes or the reason for none, in any order."""


class PictureSource(Protocol):
    """Answers a text query with ranked pictures. Opening one is cheap: it reads or asks on first use."""

    name: str  # searches are stored under it, and `open_source(name)` opens it again
    live: bool = False  # a web service, so slow and worth a quick first pass
    notice: str = ""  # what the source's terms ask us to show
    reader: PictureReader | None = None  # needed where the hits are neither paths nor URLs

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        """One page of results. `query` equals `keyword` for the keyword's own results."""

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        """Where this source's candidates come from. When empty, the general discovery sources serve."""
        return ()

    def larger_copies(self, hit: Hit) -> Mapping[int, str]:
        """Return the URLs of a web picture at other widths, by width. Only those under its full width exist."""
        return {}

    def version(self) -> str:
        """Changes whenever local data does, which starts a new snapshot."""
        return ""

    def keywords(self) -> Sequence[str]:
        """Keywords to offer the user, where the source knows them."""
        return ()

    def holds_classes(self, keywords: Sequence[str]) -> bool:
        """Whether it is a labelled set with these for classes, and so no search for any of them."""
        return False

    def labels(self, keyword: str) -> Sequence[Label]:
        """The labelled pictures that come with it. Only evaluation reads them."""
        return ()

    def reading(self, keyword: str) -> Reading:
        """How the user's files were understood."""
        return Reading()

    def measurements(self) -> Measurements | None:
        """The features that come with it."""
        return None

    def packed(self, keyword: str) -> PackedRun | None:
        """For a pack, the run that it holds."""
        return None

    def metered_calls(self, pictures: int) -> int:
        """How many calls from the user's quota one query of this many pictures may cost."""
        return 0

    def quota(self) -> tuple[int, str]:
        """How many such calls the service allows, and in what time."""
        return 0, ""


@dataclass(frozen=True)
class SourceOptions:
    """What the user or the app's operator allows and supplies."""

    unpack_to: Path  # archives are unpacked in a folder of their own under it
    roots: tuple[Path, ...] | None = None  # the only folders that may be read; None allows all
    layout: str = "auto"  # one of LAYOUTS
    most_unpacked: int | None = None  # bytes, where that is less than the usual limit
    use_keys: bool = True  # spend the keys in the environment
    reusable_only: bool = False  # only licences that allow reuse
    allow_private: bool = False  # download from private and loopback addresses too
    ngram_files: tuple[Path, ...] = ()  # Google Books exports
    lexicon_files: tuple[Path, ...] = ()  # the user's own entries, which replace the shipped ones
    llm_url: str = ""  # an OpenAI-compatible server that writes the entry of a word that has none
    llm_model: str = ""
    ask_for_entry: Callable[[str], list[Candidate]] | None = None  # on a cluster's worker, which asks its driver
    own_sources: Mapping[str, PictureSource] = field(default_factory=dict)  # by name, such as pictures in memory
    rank_by_looks: Callable[[str, Sequence[Hit]], Sequence[Hit]] | None = None  # searches pictures without text

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise VisdisError(f"There is no layout {self.layout!r}. Choose from {', '.join(LAYOUTS)}.")
