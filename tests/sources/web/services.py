"""How each web service answers. Every function takes the server, the query parameters and the headers."""

import html
import json
import math
import re
from dataclasses import dataclass, field
from typing import Any

KEYS = {"FLICKR_API_KEY": "flickr-test-key", "SERPAPI_API_KEY": "serpapi-test-key", "OPENVERSE_TOKEN": "test-token"}
CC_BY = "https://creativecommons.org/licenses/by/2.0/"


@dataclass(frozen=True, eq=False)
class Reply:
    body: Any = b""  # bytes, or anything else as JSON
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0.0  # seconds before the first byte
    drip: float = 0.0  # seconds before each byte of the body
    cut: bool = False  # hangs up half way
    sized: bool = True  # states its length

    def content(self):
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


@dataclass(frozen=True)
class Result:
    number: int
    thumbnail: str
    picture: Any

    @property
    def original(self):
        return f"{self.thumbnail}?size=full"

    @property
    def page(self):
        return f"{self.thumbnail}?page"


def _identified(headers):
    return re.fullmatch(r"\S+/\S+ \(.+\) \S+/\S+", headers.get("User-Agent", ""))


def commons(web, params, headers):
    if not _identified(headers):
        return Reply(b"Please set a user-agent", 403)
    found = web.search(params["gsrsearch"].removesuffix(" filetype:bitmap"))
    start, size = int(params.get("gsroffset", 0)), int(params.get("gsrlimit", 10))
    batch = list(enumerate(found[start : start + size], start + 1))
    described = int(params.get("iicontinue", 0))
    pages = [
        {"pageid": result.number, "ns": 6, "title": f"File:{result.picture.title or result.number}.jpg", "index": rank}
        | ({"imageinfo": [_image_info(result)]} if described <= rank - start - 1 < described + 50 else {})
        for rank, result in batch
    ]
    reply = {"query": {"pages": pages[::-1]}} if pages else {}
    if described + 50 < len(batch):
        return Reply(reply | {"continue": {"iicontinue": str(described + 50), "continue": "||"}})
    if start + size < len(found):
        reply["continue"] = {"gsroffset": start + size, "continue": "gsroffset||"}
    return Reply(reply | {"batchcomplete": True})


def _image_info(result):
    metadata = {"Artist": '<a href="/wiki/User:Ann">Ann &amp; Bo</a>', "Categories": "|".join(result.picture.tags)}
    if result.picture.reusable:
        metadata |= {"LicenseShortName": "CC BY 2.0", "LicenseUrl": CC_BY}
    return {
        "mime": "image/jpeg",
        "url": result.original,
        "thumburl": result.thumbnail,
        "descriptionurl": result.page,
        "extmetadata": {name: {"value": value} for name, value in metadata.items()},
    }


def openverse(web, params, headers):
    token = headers.get("Authorization")
    if token not in (None, f"Bearer {KEYS['OPENVERSE_TOKEN']}"):
        return Reply({"detail": "Incorrect authentication credentials."}, 401)
    page, size = int(params.get("page", 1)), int(params.get("page_size", 20))
    if size > (most := 50 if token else 20):
        return Reply({"detail": f"page_size may not exceed {most} for anonymous requests"}, 401)
    if page * size > 240:
        return Reply({"detail": "pagination depth may not exceed 240 for anonymous requests"}, 401)
    found = web.search(params["q"])[:240]
    results = [
        {
            "id": str(result.number),
            "title": result.picture.title,
            "url": result.original,
            "thumbnail": result.thumbnail,
            "foreign_landing_url": result.page,
            "creator": "Ann & Bo",
            "tags": [{"name": tag, "accuracy": None} for tag in result.picture.tags],
            "mature": False,
        }
        | ({"license": "by", "license_version": "2.0", "license_url": CC_BY} if result.picture.reusable else {})
        for result in found[(page - 1) * size : page * size]
    ]
    return Reply({"result_count": len(found), "page_count": math.ceil(len(found) / size), "results": results})


def flickr(web, params, headers):
    if params.get("api_key") != KEYS["FLICKR_API_KEY"]:
        return Reply({"stat": "fail", "code": 100, "message": "Invalid API Key"})
    licences = params["license"].split(",") if "license" in params else ["0", "4"]
    found = [result for result in web.search(params["text"]) if ("4" if result.picture.reusable else "0") in licences]
    found = found if params.get("sort") == "relevance" else found[::-1]
    page, size = int(params.get("page", 1)), min(int(params.get("per_page", 100)), 500)
    photos = [
        {
            "id": str(result.number),
            "owner": "22@N01",
            "title": result.picture.title,
            "ownername": "Ann & Bo",
            "tags": " ".join(tag.replace(" ", "").lower() for tag in result.picture.tags),
            "license": "4" if result.picture.reusable else "0",
            "url_m": result.thumbnail,
            "url_l": result.original,
        }
        for result in found[(page - 1) * size : page * size]
    ]
    body = {"photos": {"page": page, "pages": str(math.ceil(len(found) / size)), "photo": photos}, "stat": "ok"}
    return Reply(body if "nojsoncallback" in params else f"jsonFlickrApi({json.dumps(body)})".encode())


def serpapi(web, params, headers):
    if params.get("api_key") != KEYS["SERPAPI_API_KEY"]:
        return Reply({"error": "Invalid API key."}, 401)
    bing = params["engine"] == "bing_images"
    limited = ("license" if bing else "licenses") in params
    found = [result for result in web.search(params["q"]) if result.picture.reusable or not limited]
    start, size = (int(params.get("first", 1)) - 1, 35) if bing else (100 * int(params.get("ijn", 0)), 100)
    results = [
        {"position": rank, "title": result.picture.title, "original": result.original, "thumbnail": result.thumbnail}
        | ({"source": result.page, "link": f"{web.url}/viewer"} if bing else {"source": "A site", "link": result.page})
        for rank, result in enumerate(found[start : start + size], start + 1)
    ]
    body = {"images_results": results} if results else {"error": "The engine has not returned any results."}
    return Reply({"search_metadata": {"status": "Success"}} | body)


def ngrams(web, params, headers):
    patterns, rows = params["content"].split(","), []
    if len(patterns) > 12:
        return Reply([])
    for pattern in patterns:
        before, tag, after = re.fullmatch(r"(.*)\*_([A-Z]+)(.*)", pattern).groups()
        before_any, after_any = (re.sub(r"(\w+)", r"\1(?:_[A-Z]+)?", side) for side in (before, after))
        matches = {
            f"{before}{match[1]}{after}": frequency
            for ngram, frequency in web.books.items()
            if (match := re.fullmatch(rf"{before_any}([^ =]+_{tag}){after_any}", ngram))
        }
        if matches:
            rows.append({"ngram": pattern, "parent": "", "type": "NGRAM_COLLECTION", "timeseries": [1.0, 1.0]})
        rows += [
            {"ngram": html.escape(n), "parent": html.escape(pattern), "type": "EXPANSION", "timeseries": [matches[n]]}
            for n in sorted(matches, key=matches.get, reverse=True)[:10]
        ]
    return Reply(rows)


def wikipedia(web, params, headers):
    if not _identified(headers):
        return Reply(b"Please set a user-agent", 403)
    asked = params["titles"].split("|")
    if len(asked) > 50:
        return Reply({"error": {"code": "toomanyvalues", "info": 'Too many values supplied for parameter "titles".'}})
    pages = []
    for title in dict.fromkeys(title[0].upper() + title[1:] for title in asked):
        page = {"title": title}
        if title in web.meanings:
            source = "\n".join(f"* [[{link}]]" for link in web.meanings[title])
            page |= {"pageprops": {"disambiguation": ""}, "revisions": [{"slots": {"main": {"content": source}}}]}
        elif title in web.descriptions:
            page["pageprops"] = {"wikibase-shortdesc": web.descriptions[title]}
        else:
            page["missing"] = True
        pages.append(page)
    return Reply({"query": {"pages": pages}, "batchcomplete": True})


def completion(content):
    """An OpenAI-compatible server's reply. Anything but text is what the model wrote as JSON."""
    written = content if isinstance(content, str) else json.dumps(content)
    return Reply({"choices": [{"index": 0, "message": {"role": "assistant", "content": written}}]})


def language_model(web, body):
    entry = web.entries.get(body["messages"][-1]["content"], {})
    return completion({"senses": [{"name": name, "glosses": glosses} for name, glosses in entry.items()]})


SERVICES = {service.__name__: service for service in (commons, openverse, flickr, serpapi, ngrams, wikipedia)}
