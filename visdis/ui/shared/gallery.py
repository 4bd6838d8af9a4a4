"""Pictures on the page, as escaped HTML with the thumbnails inline, so that nothing loads from another host."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from pathlib import Path
from typing import TypeVar

import streamlit as st
from PIL import Image

from visdis.errors import VisdisError
from visdis.images.decode import decode, encode
from visdis.store import Store
from visdis.types import Picture
from visdis.ui.shared import backend

T = TypeVar("T")

_SHARPNESS = 2.2  # pixels a CSS pixel: tiles stretch, are cropped square, and meet dense screens


@dataclass(frozen=True)
class Tile:
    picture: Picture | None  # gives the credit, and the details on a click
    caption: str = ""
    colour: str = ""
    clickable: bool = True
    image: Image.Image | None = None  # shown instead of the stored picture
    pick: str = ""  # where set, a click selects it under this name, and opens nothing


def grid(tiles: Iterable[Tile], size: int = 88, style: str = "", cache: Path | None = None) -> str:
    """`style` may hold vd-line (one row only), vd-whole (uncropped) and vd-fill (few and large)."""
    folder = cache or backend.pipeline().store.folder
    cells = "".join(tile_html(tile, size, folder) for tile in tiles)
    return f'<div class="vd-grid {style}" style="--tile:{size}px">{cells}</div>'


def show(tiles: Iterable[Tile], size: int = 88, style: str = "") -> None:
    st.html(grid(tiles, size, style))


def show_paged(tiles: Sequence[Tile], key: str, size: int = 88, each: int = 24) -> None:
    above_the_pager = st.container()
    above_the_pager.html(grid(page_of(tiles, key, each), size, "vd-whole"))


def page_of(items: Sequence[T], key: str, each: int) -> Sequence[T]:
    """Draws the pager, if one is needed."""
    pages = -(-len(items) // each)
    page = st.pagination(pages, key=f"page.{key}.{pages}", max_visible_pages=5) if pages > 1 else 1
    return items[(page - 1) * each : page * each]


def name_line(name: str, colour: str, note: str = "") -> str:
    return f'<div class="vd-name" style="--colour:{colour}"><b>{escape(name)}</b><small>{escape(note)}</small></div>'


def show_rows(rows: Iterable[str], least_width: str = "100%") -> None:
    """Named strips, side by side where there is room."""
    st.html(f'<div class="vd-rows" style="--row:{least_width}">{"".join(f"<div>{row}</div>" for row in rows)}</div>')


def show_clusters(clusters: Iterable[tuple[str, Sequence[Tile]]], size: int = 52) -> None:
    """Named heaps of pictures, each as wide as it needs."""
    heaps = "".join(f"<div>{name}{grid(tiles, size)}</div>" for name, tiles in clusters)
    st.html(f'<div class="vd-clusters">{heaps}</div>')


def stored_image(picture: Picture, side: int = 448, store: Store | None = None) -> Image.Image:
    image = decode((store or backend.pipeline().store).pictures.get(picture.id))
    image.thumbnail((side, side))
    return image


def credit(picture: Picture) -> str:
    hit = picture.hit
    return " · ".join(filter(None, (hit.title.partition("\n")[0] or hit.file, hit.creator, hit.licence)))


def tile_html(tile: Tile, size: int, cache: Path) -> str:
    side, about = round(size * _SHARPNESS), escape(credit(tile.picture)) if tile.picture else ""
    try:
        source = _inline(tile.image, side) if tile.image else _thumbnail(cache, tile.picture and tile.picture.id, side)
        face = f'<img src="{source}" alt="{about}">'
    except VisdisError as fault:
        face, about = '<div class="vd-broken">damaged</div>', escape(str(fault))
    classes = f"vd-tile{' vd-coloured' if tile.colour else ''}"
    caption = f"<span>{escape(tile.caption)}</span>" if tile.caption else ""
    tag, target = ("button", f' data-picture="{tile.picture.id}"') if tile.picture and tile.clickable else ("div", "")
    tag, target = ("button", f' data-pick="{escape(tile.pick)}"') if tile.pick else (tag, target)
    return f'<{tag} class="{classes}" style="--colour:{tile.colour}" title="{about}"{target}>{face}{caption}</{tag}>'


@lru_cache(maxsize=4000)
def _thumbnail(cache: Path, id: str, side: int) -> str:
    return _inline(decode(Store(cache).pictures.get(id)), side)


def _inline(image: Image.Image, side: int) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode(image, side)).decode()
