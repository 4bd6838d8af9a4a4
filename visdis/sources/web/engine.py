"""What the search engines have in common."""

from collections.abc import Iterable
from typing import ClassVar

from visdis.sources.base import PictureSource
from visdis.types import Hit, Page

REUSABLE = "+reusable"  # ends the name of a source that gives only pictures licensed for reuse


class Engine(PictureSource):
    """A web search engine. A search for reusable pictures has its own name, so that it is stored apart."""

    short_name: ClassVar[str]
    live = True

    def __init__(self, *, reusable_only: bool) -> None:
        self.reusable_only = reusable_only
        self.name = self.short_name
        if reusable_only:
            self.name += REUSABLE

    @classmethod
    def spends_key(cls) -> bool:
        """Return whether a search would spend an API key, which a public app does not lend by default."""
        return True


def page_of(hits: Iterable[Hit], cursor: int | None) -> Page:
    """Return a page of the hits that have a picture. `cursor` leads to the next page, and is None on the last."""
    with_picture = tuple(hit for hit in hits if hit.location)
    if cursor is None:
        return Page(with_picture)
    return Page(with_picture, str(cursor))
