"""Flickr."""

import math
from typing import Any
from urllib.parse import quote

from visdis.errors import VisdisError
from visdis.sources.web.client import Api
from visdis.sources.web.engine import Engine, page_of
from visdis.sources.web.fields import Json, dig, lines, link, number, rows, shorter_side, text
from visdis.types import Hit, Page

_PAGE_SIZE = 250
_DEPTH = 4000  # deeper pages repeat
_BAD_KEY, _PASSING_ERRORS = 100, (10, 105, 201)


def _cc(terms: str, version: str) -> tuple[str, str]:
    return f"CC {terms.upper()} {version}", f"https://creativecommons.org/licenses/{terms}/{version}/"


_REUSABLE = {
    **{str(n): _cc(t, "2.0") for n, t in enumerate(("by-nc-sa", "by-nc", "by-nc-nd", "by", "by-sa", "by-nd"), 1)},
    "7": ("No known copyright restrictions", "https://www.flickr.com/commons/usage/"),
    "8": ("United States Government work", ""),
    "9": ("CC0 1.0", "https://creativecommons.org/publicdomain/zero/1.0/"),
    "10": ("Public Domain Mark 1.0", "https://creativecommons.org/publicdomain/mark/1.0/"),
    **{str(n): _cc(t, "4.0") for n, t in enumerate(("by", "by-sa", "by-nd", "by-nc", "by-nc-sa", "by-nc-nd"), 11)},
}
LICENCES = {"0": ("All rights reserved", ""), **_REUSABLE}


class _FlickrApi(Api):
    title = "Flickr"
    default_url = "https://api.flickr.com/services/rest/"
    url_variable = "VISDIS_FLICKR_URL"
    key_variable = "FLICKR_API_KEY"

    def inspect(self, status: int, body: Any) -> None:
        if dig(body, "stat") == "fail":
            code, said = number(body.get("code")), self.quoted(body.get("message"))
            if code in _PASSING_ERRORS:
                raise self.busy(f"is unavailable{said}")
            if code == _BAD_KEY:
                raise VisdisError("Flickr refused the key. Check FLICKR_API_KEY.")
            raise VisdisError(f"Flickr refused the search{said}. Try other words, or run again later.")
        if status == 200 and dig(body, "photos") is None:
            raise self.unexpected(status)


class Flickr(Engine):
    short_name = "flickr"
    notice = "This product uses the Flickr API but is not endorsed or certified by Flickr or SmugMug, Inc."

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        api, page = _FlickrApi(), number(cursor) or 1
        reply = api.get(
            {
                "method": "flickr.photos.search",
                "api_key": api.required_key("https://www.flickr.com/services/apps/create/"),
                "text": query,
                "sort": "relevance",
                "safe_search": 1,
                "content_types": 0,
                "media": "photos",
                "extras": "url_n,url_m,url_z,url_l,tags,license,owner_name",
                "per_page": _PAGE_SIZE,
                "page": page,
                "format": "json",
                "nojsoncallback": 1,
                **({"license": ",".join(_REUSABLE)} if self.reusable_only else {}),
            }
        )
        photos = rows(dig(reply, "photos", "photo"))
        more = photos and page < number(dig(reply, "photos", "pages")) and page * _PAGE_SIZE < _DEPTH
        return page_of(map(_hit, photos), page + 1 if more else None)

    def quota(self) -> tuple[int, str]:
        return 3600, "an hour"

    def metered_calls(self, pictures: int) -> int:
        return math.ceil(min(pictures, _DEPTH) / _PAGE_SIZE)


def _hit(photo: Json) -> Hit:
    largest = link(*(photo.get(f"url_{size}") for size in "lzmn"))
    owner, identifier = (quote(text(photo.get(name)), safe="@") for name in ("owner", "id"))
    licence, licence_url = LICENCES.get(text(photo.get("license")), ("", ""))
    return Hit(
        file=largest,
        location=link(*(photo.get(f"url_{size}") for size in "mznl")),
        title=lines(photo.get("title"), *text(photo.get("tags")).split()),
        original=largest,
        page=f"https://www.flickr.com/photos/{owner}/{identifier}" if owner and identifier else "",
        creator=text(photo.get("ownername")),
        licence=licence,
        licence_url=licence_url,
        side=next(filter(None, (shorter_side(photo.get(f"width_{s}"), photo.get(f"height_{s}")) for s in "lzmn")), ""),
    )
