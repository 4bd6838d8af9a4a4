"""Picture search on Wikimedia Commons."""

import re

from visdis.sources.web import settings
from visdis.sources.web.engine import Engine, page_of
from visdis.sources.web.fields import Json, dig, from_html, lines, link, number, rows, shorter_side, text
from visdis.sources.web.mediawiki import MediaWiki
from visdis.types import Hit, Page

_PAGE_SIZE = 50  # the most thumbnails that one reply holds
_CANDIDATE_PAGE_SIZE = 10  # all that most candidate queries need
_MAX_OFFSET = 10_000  # the search refuses offsets past this
_THUMBNAIL_WIDTH = 330
_LARGER_WIDTHS = (500, 960, 1280, 1920, 3840)  # no others are served
_FILE_NAMESPACE = 6
_BITMAPS = ("image/jpeg", "image/png", "image/gif", "image/webp", "image/tiff")


class _CommonsApi(MediaWiki):
    title = "Wikimedia Commons"
    default_url = "https://commons.wikimedia.org/w/api.php"
    url_variable = "VISDIS_COMMONS_URL"


class Commons(Engine):
    short_name = "commons"

    @classmethod
    def spends_key(cls) -> bool:
        return False

    def __init__(self, *, reusable_only: bool) -> None:
        super().__init__(reusable_only=reusable_only)
        self._api = _CommonsApi()
        terms = "Pictures from Wikimedia Commons, each under its own licence. Commons has no safe search."
        self.notice = f"{terms} {self._api.advice()}".strip()

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        terms = search_terms(query, self._api.url.host)
        if not terms:
            return Page(())
        page_size = _PAGE_SIZE
        # Without a contact the rate limit is so low that a second call would cost more than a long reply.
        if settings.contact() and not cursor and query != keyword:
            page_size = _CANDIDATE_PAGE_SIZE
        params: dict[str, str | int] = {
            "generator": "search",
            "gsrsearch": terms,
            "gsrwhat": "text",
            "gsrnamespace": _FILE_NAMESPACE,
            "gsrlimit": page_size,
            "gsroffset": cursor or 0,
            "prop": "imageinfo",
            "iiprop": "url|size|mime|extmetadata",
            "iiurlwidth": _THUMBNAIL_WIDTH,
            "iiextmetadatafilter": "Artist|Attribution|LicenseShortName|LicenseUrl|Categories",
        }
        files: dict[int, Json] = {}
        for reply in self._api.batch(params):
            for file in rows(dig(reply, "query", "pages")):
                identifier = number(file.get("pageid"))
                files[identifier] = file | files.get(identifier, {})
            if dig(reply, "continue", "iistart"):  # a lone hit, of which only older versions remain
                break
        in_rank_order = sorted(files.values(), key=lambda file: number(file.get("index")))
        hits = list(map(_hit, in_rank_order))
        if self.reusable_only:
            hits = [hit for hit in hits if hit.licence]
        next_offset = number(dig(reply, "continue", "gsroffset"))
        has_more = number(cursor) < next_offset < _MAX_OFFSET
        return page_of(hits, next_offset if has_more else None)

    def larger_copies(self, hit: Hit) -> dict[int, str]:
        """Return the URLs of wider thumbnails. Wikimedia serves many of those, but refuses originals after a dozen."""
        before, found, after = hit.location.rpartition(f"{_THUMBNAIL_WIDTH}px-")
        if not found or hit.location == hit.original:
            return {}
        return {width: f"{before}{width}px-{after}" for width in _LARGER_WIDTHS}


def search_terms(query: str, host: str) -> str:
    """Return the query without search operators, and limited to bitmaps on Wikimedia's own wikis, which allow that."""
    words = text(re.sub(r'["*?~!:\\<>]|(?<!\w)[-+]+', " ", query.lower()))
    if words and host.endswith(".wikimedia.org"):
        return f"{words} filetype:bitmap"
    return words


def _hit(file: Json) -> Hit:
    """Return the hit for one file of a reply. It has no location unless the file is a bitmap."""
    info = next(iter(rows(file.get("imageinfo"))), {})

    def metadata(name: str) -> str:
        return from_html(dig(info, "extmetadata", name, "value"))

    name = re.sub(r"^[^:]*:|\.\w+$", "", text(file.get("title")))  # "Sea bass", of "File:Sea bass.jpg"
    original = link(info.get("url"))
    location = ""
    if info.get("mime") in _BITMAPS:
        location = link(info.get("thumburl"), original)
    return Hit(
        file=original or location,
        location=location,
        title=lines(name, *metadata("Categories").split("|")),
        original=original,
        page=link(info.get("descriptionurl")),
        creator=metadata("Attribution") or metadata("Artist"),  # the wording that the licence requires, if it does
        licence=metadata("LicenseShortName"),
        licence_url=link(metadata("LicenseUrl")),
        side=shorter_side(info.get("width"), info.get("height")),
    )
