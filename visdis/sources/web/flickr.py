"""Picture search on Flickr."""

import math
from typing import Any
from urllib.parse import quote

from visdis.errors import VisdisError
from visdis.sources.web.client import Api
from visdis.sources.web.engine import Engine, page_of
from visdis.sources.web.fields import Json, dig, lines, link, number, rows, shorter_side, text
from visdis.types import Hit, Page

_PAGE_SIZE = 250
_MAX_RESULTS = 4000  # deeper pages repeat
_BAD_KEY_ERROR = 100
_TEMPORARY_ERRORS = (10, 105, 201)


def _cc(terms: str, version: str) -> tuple[str, str]:
    """Return the name and the URL of a Creative Commons licence."""
    return f"CC {terms.upper()} {version}", f"https://creativecommons.org/licenses/{terms}/{version}/"


# Names and URLs, by Flickr's licence number.
_REUSABLE = {
    "1": _cc("by-nc-sa", "2.0"),
    "2": _cc("by-nc", "2.0"),
    "3": _cc("by-nc-nd", "2.0"),
    "4": _cc("by", "2.0"),
    "5": _cc("by-sa", "2.0"),
    "6": _cc("by-nd", "2.0"),
    "7": ("No known copyright restrictions", "https://www.flickr.com/commons/usage/"),
    "8": ("United States Government work", ""),
    "9": ("CC0 1.0", "https://creativecommons.org/publicdomain/zero/1.0/"),
    "10": ("Public Domain Mark 1.0", "https://creativecommons.org/publicdomain/mark/1.0/"),
    "11": _cc("by", "4.0"),
    "12": _cc("by-sa", "4.0"),
    "13": _cc("by-nd", "4.0"),
    "14": _cc("by-nc", "4.0"),
    "15": _cc("by-nc-sa", "4.0"),
    "16": _cc("by-nc-nd", "4.0"),
}
LICENCES = {"0": ("All rights reserved", ""), **_REUSABLE}


class _FlickrApi(Api):
    title = "Flickr"
    default_url = "https://api.flickr.com/services/rest/"
    url_variable = "VISDIS_FLICKR_URL"
    key_variable = "FLICKR_API_KEY"

    def raise_for_error(self, status: int, body: Any) -> None:
        if dig(body, "stat") == "fail":
            code = number(body.get("code"))
            detail = self.quoted(body.get("message"))
            if code in _TEMPORARY_ERRORS:
                raise self.busy(f"is unavailable{detail}")
            if code == _BAD_KEY_ERROR:
                raise VisdisError("Flickr refused the key. Check FLICKR_API_KEY.")
            raise VisdisError(f"Flickr refused the search{detail}. Try other words, or run again later.")
        if status == 200 and dig(body, "photos") is None:
            raise self.unexpected(status)


class Flickr(Engine):
    short_name = "flickr"
    notice = "This product uses the Flickr API but is not endorsed or certified by Flickr or SmugMug, Inc."

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        api = _FlickrApi()
        page = number(cursor) or 1
        params: dict[str, str | int] = {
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
        }
        if self.reusable_only:
            params["license"] = ",".join(_REUSABLE)
        reply = api.get(params)
        photos = rows(dig(reply, "photos", "photo"))
        has_more = photos and page < number(dig(reply, "photos", "pages")) and page * _PAGE_SIZE < _MAX_RESULTS
        return page_of(map(_hit, photos), page + 1 if has_more else None)

    def quota(self) -> tuple[int, str]:
        return 3600, "an hour"

    def metered_calls(self, pictures: int) -> int:
        return math.ceil(min(pictures, _MAX_RESULTS) / _PAGE_SIZE)


def _hit(photo: Json) -> Hit:
    # Flickr's sizes are n (320 pixels), m (500), z (640) and l (1,024).
    largest = link(photo.get("url_l"), photo.get("url_z"), photo.get("url_m"), photo.get("url_n"))
    medium = link(photo.get("url_m"), photo.get("url_z"), photo.get("url_n"), photo.get("url_l"))
    licence, licence_url = LICENCES.get(text(photo.get("license")), ("", ""))
    tags = text(photo.get("tags")).split()
    return Hit(
        file=largest,
        location=medium,
        title=lines(photo.get("title"), *tags),
        original=largest,
        page=_page_url(photo),
        creator=text(photo.get("ownername")),
        licence=licence,
        licence_url=licence_url,
        side=_side_of_largest(photo),
    )


def _page_url(photo: Json) -> str:
    owner = quote(text(photo.get("owner")), safe="@")
    identifier = quote(text(photo.get("id")), safe="@")
    if not owner or not identifier:
        return ""
    return f"https://www.flickr.com/photos/{owner}/{identifier}"


def _side_of_largest(photo: Json) -> str:
    """Return the shorter side of the largest copy whose size the reply gives."""
    for size in ("l", "z", "m", "n"):
        side = shorter_side(photo.get(f"width_{size}"), photo.get(f"height_{size}"))
        if side:
            return side
    return ""
