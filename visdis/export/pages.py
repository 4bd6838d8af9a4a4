"""Helpers that all HTML reports share: templates, inline pictures, and text that is fit to pass on."""

import re
from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from visdis.images.decode import decode, encode
from visdis.store import Store
from visdis.types.definition import is_path


def render(template: str, **values: Any) -> str:
    """Return the HTML of a file in templates/, with all values escaped."""
    page = _templates().get_template(template).render(**values)
    return page.encode(errors="replace").decode()  # a file's name may hold bytes that are no text


def inline(image: Image.Image, side: int) -> str:
    """Return a data URI of the picture, at most `side` pixels a side."""
    jpeg = encode(image, side)
    return "data:image/jpeg;base64," + b64encode(jpeg).decode()


def inline_stored(store: Store, id: str, side: int) -> str:
    """Return a data URI of a stored picture, at most `side` pixels a side."""
    image = decode(store.pictures.get(id))
    return inline(image, side)


def without_folders(text: str, paths: Iterable[str]) -> str:
    """Return the text with each of these paths cut to its last name. A report is passed on, and they are private."""
    for path in sorted(filter(is_path, paths), key=len, reverse=True):
        text = text.replace(path, PurePath(path).name or path)
    return text


def impersonal(reason: str) -> str:
    """Return a reason for a reader who is not the user: without "you", and without the names of files."""
    if reason.startswith("duplicate of "):
        return "duplicate"
    reason = re.sub(r"^you (\w+) it(.*)", r"\1\2 by hand", reason)  # "you dropped it" becomes "dropped by hand"
    return reason.replace("your correction", "a correction")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("visdis.export"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["percent"] = "{:.0%}".format
    environment.filters["basename"] = lambda file: PurePath(file).name
    environment.filters["impersonal"] = impersonal
    environment.tests["web"] = lambda url: url.lower().startswith(("http://", "https://"))
    return environment
