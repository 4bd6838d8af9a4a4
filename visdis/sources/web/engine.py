"""What the search engines have in common."""

from collections.abc import Iterable
from typing import ClassVar

from visdis.sources.base import PictureSource
from visdis.types import Hit, Page

REUSABLE = "+reusable"


class Engine(PictureSource):
    short_name: ClassVar[str]
    live = True

    def __init__(self, *, reusable_only: bool) -> None:
        self.reusable_only = reusable_only
        self.name = self.short_name + (REUSABLE if reusable_only else "")


def page_of(hits: Iterable[Hit], cursor: int | None) -> Page:
    """Leaves out the results that came without a picture."""
    return Page(tuple(hit for hit in hits if hit.location), None if cursor is None else str(cursor))
