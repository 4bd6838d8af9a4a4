"""Pages of a ranking that is held in memory."""

from collections.abc import Sequence

from visdis.types import Hit, Page

PAGE_SIZE = 500


def page_of(hits: Sequence[Hit], cursor: str | None) -> Page:
    """Return the page of hits that starts at the cursor, which is an offset."""
    start = int(cursor or 0)
    end = start + PAGE_SIZE
    next_cursor = str(end) if end < len(hits) else None
    return Page(tuple(hits[start:end]), next_cursor)
