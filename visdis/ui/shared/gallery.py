"""Pictures on the page, as escaped HTML with the thumbnails inline, so that nothing loads from another host."""

import base64
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from pathlib import Path
from typing import TypeVar

import numpy as np
import streamlit as st
from PIL import Image

from visdis.errors import VisdisError
from visdis.images.decode import decode, encode
from visdis.store import Store
from visdis.types import Picture, QueryAnalysis
from visdis.ui.shared import backend

T = TypeVar("T")

_PIXELS_PER_CSS_PIXEL = 2.2  # tiles stretch, are cropped square, and meet dense screens
_MIN_COLOUR_RANGE = 4  # the mean difference between a pixel's channels, out of 255, from which a picture is in colour
_MAX_SEARCHED_FOR_COLOUR = 60  # pictures


@dataclass(frozen=True)
class Tile:
    """One picture in a gallery."""

    picture: Picture | None  # gives the credit, and the details on a click
    caption: str = ""
    colour: str = ""  # of its border
    clickable: bool = True
    image: Image.Image | None = None  # shown in place of the stored picture
    pick: str = ""  # if set, a click selects the tile under this name and opens nothing


def showcase(analysis: QueryAnalysis, pictures: Iterable[Picture], limit: int) -> list[Picture]:
    """Return the first few pictures for a row that stands for them all: no near duplicates, and coloured ones first."""
    folder = backend.pipeline().store.folder
    seen_rows: set[int | str] = set()
    coloured, grey = list[Picture](), list[Picture]()
    for picture in pictures:
        row = analysis.index.row.get(picture.id, picture.id)  # near duplicates share a row
        if row in seen_rows:
            continue
        seen_rows.add(row)
        if is_in_colour(folder, picture.id):
            coloured.append(picture)
        else:
            grey.append(picture)
        if len(coloured) == limit or len(seen_rows) == _MAX_SEARCHED_FOR_COLOUR:
            break
    return (coloured + grey)[:limit]


def coloured_first(items: Sequence[T], picture_of: Callable[[T], Picture]) -> list[T]:
    """Return all the items, led by the coloured ones among the first few dozen. The order is otherwise kept."""
    folder = backend.pipeline().store.folder
    leading, rest = items[:_MAX_SEARCHED_FOR_COLOUR], items[_MAX_SEARCHED_FOR_COLOUR:]
    in_order = sorted(leading, key=lambda item: not is_in_colour(folder, picture_of(item).id))
    return [*in_order, *rest]


def grid(tiles: Iterable[Tile], size: int = 88, style: str = "", store: Store | None = None) -> str:
    """Return the HTML of a grid of tiles, each at least `size` pixels wide.

    `style` may hold vd-line (one row only), vd-rows-2, vd-rows-3, vd-whole (uncropped) and vd-fill (few and large).
    """
    folder = (store or backend.pipeline().store).folder
    cells = "".join(tile_html(tile, size, folder) for tile in tiles)
    return f'<div class="vd-grid {style}" style="--tile:{size}px">{cells}</div>'


def strip(pictures: Iterable[Picture], size: int, *, clickable: bool = True) -> str:
    """Return the HTML of as many pictures as fit in one row."""
    return grid([Tile(picture, clickable=clickable) for picture in pictures], size, "vd-line")


def name_line(name: str, colour: str, note: str = "") -> str:
    """Return the HTML of a name with a dot in its colour, and a note in small print."""
    return f'<div class="vd-name" style="--colour:{colour}"><b>{escape(name)}</b><small>{escape(note)}</small></div>'


def show(tiles: Iterable[Tile], size: int = 88, style: str = "") -> None:
    st.html(grid(tiles, size, style))


def show_rows(rows: Iterable[str], min_width: str = "100%") -> None:
    """Show pieces of HTML, side by side where there is room."""
    cells = "".join(f"<div>{row}</div>" for row in rows)
    st.html(f'<div class="vd-rows" style="--row:{min_width}">{cells}</div>')


def show_paged(tiles: Sequence[Tile], key: str, size: int, page_size: int) -> None:
    above_the_pager = st.container()
    page = page_of(tiles, key, page_size)
    above_the_pager.html(grid(page, size, "vd-whole"))


def page_of(items: Sequence[T], key: str, page_size: int) -> Sequence[T]:
    """Show a pager if the items need one, and return those of the chosen page."""
    pages = math.ceil(len(items) / page_size)
    if pages <= 1:
        return items
    page = st.pagination(pages, key=f"page.{key}.{pages}", max_visible_pages=5)
    return items[(page - 1) * page_size : page * page_size]


def stored_image(picture: Picture, max_side: int = 448, store: Store | None = None) -> Image.Image:
    store = store or backend.pipeline().store
    image = decode(store.pictures.get(picture.id))
    image.thumbnail((max_side, max_side))
    return image


def title_of(picture: Picture) -> str:
    """Return the first line of a picture's caption, or else its file."""
    return picture.hit.title.partition("\n")[0] or picture.hit.file


def tile_html(tile: Tile, size: int, store_folder: Path) -> str:
    side = round(size * _PIXELS_PER_CSS_PIXEL)
    tooltip = escape(_credit(tile.picture)) if tile.picture else ""
    try:
        face = f'<img src="{_image_url(tile, side, store_folder)}" alt="{tooltip}">'
    except VisdisError as fault:
        face = '<div class="vd-broken">damaged</div>'
        tooltip = escape(str(fault))
    if tile.pick:
        tag, data = "button", f' data-pick="{escape(tile.pick)}"'
    elif tile.picture and tile.clickable:
        tag, data = "button", f' data-picture="{tile.picture.id}"'
    else:
        tag, data = "div", ""
    classes = "vd-tile vd-coloured" if tile.colour else "vd-tile"
    caption = f"<span>{escape(tile.caption)}</span>" if tile.caption else ""
    return f'<{tag} class="{classes}" style="--colour:{tile.colour}" title="{tooltip}"{data}>{face}{caption}</{tag}>'


def _credit(picture: Picture) -> str:
    parts = (title_of(picture), picture.hit.creator, picture.hit.licence)
    return " · ".join(part for part in parts if part)


def _image_url(tile: Tile, side: int, store_folder: Path) -> str:
    if tile.image:
        return _data_url(tile.image, side)
    assert tile.picture
    return _thumbnail_url(store_folder, tile.picture.id, side)


@lru_cache(maxsize=4000)
def _thumbnail_url(store_folder: Path, picture_id: str, side: int) -> str:
    return _data_url(decode(Store(store_folder).pictures.get(picture_id)), side)


def _data_url(image: Image.Image, side: int) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode(image, side)).decode()


@lru_cache(maxsize=20_000)
def is_in_colour(store_folder: Path, picture_id: str) -> bool:
    """Return whether a stored picture has colour, and is not black, white and grey alone."""
    try:
        image = decode(Store(store_folder).pictures.get(picture_id))
    except VisdisError:  # its tile will say that it is damaged
        return False
    pixels = np.asarray(image.convert("RGB").resize((24, 24)))
    return bool(np.ptp(pixels, axis=2).mean() >= _MIN_COLOUR_RANGE)
