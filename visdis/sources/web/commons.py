"""Wikimedia Commons."""

import re

from visdis.sources.web import settings
from visdis.sources.web.engine import Engine, page_of
from visdis.sources.web.fields import Json, dig, from_html, lines, link, number, rows, shorter_side, text
from visdis.sources.web.mediawiki import MediaWiki
from visdis.types import Hit, Page

_PAGE_SIZE = 50  # the most thumbnails that one reply holds
_PROBES_PAGE = 10  # all that most candidates need. Without a contact, a second call would cost more than a long reply
_DEPTH = 10_000  # the search refuses offsets past this
_WIDTH, _LARGER_WIDTHS = 330, (500, 960, 1280, 1920, 3840)  # no others are served
_BITMAPS = ("image/jpeg", "image/png", "image/gif", "image/webp", "image/tiff")


class _CommonsApi(MediaWiki):
    title = "Wikimedia Commons"
    default_url = "https://commons.wikimedia.org/w/api.php"
    url_variable = "VISDIS_COMMONS_URL"


class Commons(Engine):
    short_name = "commons"

    def __init__(self, *, reusable_only: bool) -> None:
        super().__init__(reusable_only=reusable_only)
        self._api = _CommonsApi()
        terms = "Pictures from Wikimedia Commons, each under its own licence. Commons has no safe search."
        self.notice = f"{terms} {self._api.advice()}".strip()

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        terms = search_terms(query, self._api.url.host)
        if not terms:
            return Page(())
        params: dict[str, str | int] = {
            "generator": "search",
            "gsrsearch": terms,
            "gsrwhat": "text",
            "gsrnamespace": 6,
            "gsrlimit": _PROBES_PAGE if settings.contact() and not cursor and query != keyword else _PAGE_SIZE,
            "gsroffset": cursor or 0,
            "prop": "imageinfo",
            "iiprop": "url|size|mime|extmetadata",
            "iiurlwidth": _WIDTH,
            "iiextmetadatafilter": "Artist|Attribution|LicenseShortName|LicenseUrl|Categories",
        }
        files: dict[int, Json] = {}
        for reply in self._api.batch(params):
            for file in rows(dig(reply, "query", "pages")):
                identifier = number(file.get("pageid"))
                files[identifier] = file | files.get(identifier, {})
            if dig(reply, "continue", "iistart"):  # a lone hit, of which only older versions remain
                break
        following = number(dig(reply, "continue", "gsroffset"))
        hits = map(_hit, sorted(files.values(), key=lambda file: number(file.get("index"))))
        return page_of(
            (hit for hit in hits if hit.licence or not self.reusable_only),
            following if number(cursor) < following < _DEPTH else None,
        )

    def larger_copies(self, hit: Hit) -> dict[int, str]:
        """Wikimedia refuses originals after a dozen, but serves many thumbnails."""
        before, found, after = hit.location.rpartition(f"{_WIDTH}px-")
        if not found or hit.location == hit.original:
            return {}
        return {width: f"{before}{width}px-{after}" for width in _LARGER_WIDTHS}


def search_terms(query: str, host: str) -> str:
    """The query without search operators. Only Wikimedia's own search engine can be asked for bitmaps."""
    words = text(re.sub(r'["*?~!:\\<>]|(?<!\w)[-+]+', " ", query.lower()))
    return f"{words} filetype:bitmap" if words and host.endswith(".wikimedia.org") else words


def _hit(file: Json) -> Hit:
    info = next(iter(rows(file.get("imageinfo"))), {})

    def metadata(name: str) -> str:
        return from_html(dig(info, "extmetadata", name, "value"))

    name = re.sub(r"^[^:]*:|\.\w+$", "", text(file.get("title")))  # File:Sea bass.jpg
    original = link(info.get("url"))
    location = link(info.get("thumburl"), original) if info.get("mime") in _BITMAPS else ""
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
