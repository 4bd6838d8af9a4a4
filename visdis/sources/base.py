"""The protocols that a source implements, and the options it is opened with."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from visdis.errors import BadPicture, VisdisError
from visdis.params import LAYOUTS
from visdis.types import Candidate, Hit, Label, Limits, Page, Reading, Request, SourceNotes


class QuerySource(Protocol):
    """Proposes text queries for a keyword."""

    name: str  # shown as a candidate's origin; its answers are stored under it

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        """Return candidate queries, the commonest first, or raise VisdisError. `results` are the keyword's own."""


class PictureReader(Protocol):
    """Supplies the bytes of hits. What a hit's `location` means is known to its reader alone."""

    def stamp(self, hit: Hit) -> str:
        """Return a text that changes whenever reading the hit again might give another result."""

    def read(self, hits: Sequence[Hit]) -> Generator[tuple[Hit, bytes | BadPicture]]:
        """Yield every hit with its bytes or the reason for none, in any order."""


class PictureSearch(Protocol):
    """Searches pictures by what they show, for one keyword."""

    def search(self, query: str, hits: Sequence[Hit]) -> Sequence[Hit] | None:
        """Return the hits that show the query, the best first, or None to leave the choice to the source."""

    def can_find_more(self, query: str, hits: Sequence[Hit]) -> bool:
        """Return whether a search for the query might find a picture that the keyword's own results lack."""

    def kinds_shown(self, hits: Sequence[Hit]) -> list[str]:
        """Return the dictionary's words for kinds of the keyword that its search found, such as "snowboard"."""


class PictureSource(Protocol):
    """Answers a text query with ranked pictures. Opening one is cheap: it does no I/O until it is used."""

    name: str  # searches are stored under it, and `open_source(name)` opens it again
    live: bool = False  # a web service, so slow and worth a quick first pass
    notice: str = ""  # what the source's terms ask us to show
    reader: PictureReader | None = None  # needed where the hits are neither paths nor URLs
    can_fetch: bool = True  # if not, it holds finished searches, and has no answer to a new keyword or query
    uses_lexicon: bool = True  # if not, its own query sources supply every candidate
    thumbnail_note: str = ""  # why its reader gives only thumbnails, if it does. An export then tries `Hit.original`

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        """Return one page of results. `query` equals `keyword` for the keyword's own results."""

    def can_find_more(self, keyword: str, query: str) -> bool:
        """Return whether a search for the query might find a picture that the keyword's own results lack."""
        return True

    def query_sources(self, keyword: str = "") -> Sequence[QuerySource]:
        """Return the sources of this source's candidate queries. If there are none, the general ones are used."""
        return ()

    def larger_copies(self, hit: Hit) -> Mapping[int, str]:
        """Return the URLs of a web picture at other widths, by width. Only those under its full width exist."""
        return {}

    def version(self) -> str:
        """Return a text that changes whenever local data does. A change starts a new snapshot of the searches."""
        return ""

    def keywords(self) -> Sequence[str]:
        """Return keywords to offer the user, where the source knows them."""
        return ()

    def default_keyword(self) -> str:
        """Return a keyword that it can answer, to show until the user names one, or an empty string."""
        return ""

    def holds_classes(self, keywords: Sequence[str]) -> bool:
        """Return whether the keywords are the classes of a labelled set, and not searches that it can answer."""
        return False

    def labels(self, keyword: str) -> Sequence[Label]:
        """Return the labelled pictures that come with the source. Only evaluation reads them."""
        return ()

    def reading(self, keyword: str) -> Reading:
        """Return how the user's files were understood, and which were skipped."""
        return Reading()

    def notes(self, keyword: str) -> SourceNotes:
        """Return what is to be shown beside the keyword's result."""
        return SourceNotes(self.notice)

    def starting_request(self, keyword: str) -> Request:
        """Return the settings, senses and corrections that the user's own change or add to."""
        return Request(keyword, self.name)

    def limits(self, keyword: str) -> Limits:
        """Return the settings that it has the pictures for."""
        return Limits()

    def holds_examples(self, keyword: str, path: str) -> bool:
        """Return whether a path of examples names no file, but a search that this source answers."""
        return False

    def embedded_with(self) -> str:
        """Return the name of the backbone whose embeddings come with its pictures, or an empty string."""
        return ""

    def metered_calls(self, pictures: int) -> int:
        """Return how many calls from the user's quota one query of this many pictures may cost."""
        return 0

    def quota(self) -> tuple[int, str]:
        """Return how many calls the service allows, and a phrase for the period, such as "an hour" or "a day"."""
        return 0, ""


@dataclass(frozen=True)
class SourceOptions:
    """What the user or the app's operator allows and supplies."""

    unpack_to: Path  # archives are unpacked in a folder of their own under it
    roots: tuple[Path, ...] | None = None  # the only folders that may be read; None allows all
    layout: str = "auto"  # one of LAYOUTS
    max_unpacked_bytes: int | None = None  # bytes, where that is less than the usual limit
    use_keys: bool = True  # spend the keys in the environment
    reusable_only: bool = False  # only licences that allow reuse
    allow_private: bool = False  # download from private and loopback addresses too
    ngram_files: tuple[Path, ...] = ()  # Google Books exports
    lexicon_files: tuple[Path, ...] = ()  # the user's own entries, which replace the shipped ones
    llm_url: str = ""  # an OpenAI-compatible server that writes the entry of a word that has none
    llm_model: str = ""
    ask_for_entry: Callable[[str], list[Candidate]] | None = None  # on a worker, which has its driver's answer
    own_sources: Mapping[str, PictureSource] = field(default_factory=dict)  # by name, such as pictures in memory
    picture_search: PictureSearch | None = None  # for pictures that come with no searches of their own

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise VisdisError(f"There is no layout {self.layout!r}. Choose from {', '.join(LAYOUTS)}.")
