"""Reads the candidate icons from @iconify/json, one for each drawing."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LICENCES = {"MIT", "Apache-2.0", "ISC", "CC0-1.0", "CC-BY-3.0", "CC-BY-4.0"}
LOGO_CATEGORIES = ("Logos", "Programming", "Flags", "Apps")
BRANDS = re.compile(
    r"\b(amex|bitcoin|brand|conan|discover|google|ibm|kubernetes|logo|master|mastercard|paypal|telegram|visa)\b"
)

# Sets that restyle or fork the same drawings, as patterns of set names. The first is the one to prefer.
SIBLINGS = [
    ("fluent-emoji", "fluent-emoji-.*"),
    ("fluent-color", "fluent"),
    ("withicons-skeuo", "withicons.*"),
    ("emojione", "emojione-monotone"),
    ("icon-park", "icon-park-.*"),
    ("glyphs-poly", "glyphs"),
    ("streamline-color", "streamline"),
    *(
        (f"streamline-{n}-color", f"streamline-{n}")
        for n in ("cyber", "flex", "freehand", "plump", "sharp", "ultimate")
    ),
    ("material-symbols", "material-symbols-light|ic|mdi|line-md"),
    ("lucide", "lucide-.*|feather"),
    ("fa7-solid", r"fa\d?-(solid|regular)"),
    ("heroicons", "heroicons-.*|sidekickicons"),
    ("pepicons-pop", "pepicons.*"),
    ("boxicons", "bxs?"),
    ("coolicons", "ci"),
    ("uil", "ui[mst]"),
    ("uix", "uix-.*"),
    ("ion", "famicons"),
    ("mi", "mono-icons"),
    ("la", "icons8"),
    ("pinhead", "maki|temaki"),
]

# Endings that any set may use. A set's own list of suffixes is added to them.
STYLES = (
    r"medium|dark|skin-tone|outlined?|solid|fill|filled|bold|duotone|light|thin|line|alt\d?|variant"
    r"|print|sharp|small|expressive|strong|one|two|[fo]|\d+"
)


@dataclass(frozen=True)
class IconSet:
    prefix: str
    name: str
    url: str
    category: str
    colour: bool

    @property
    def lead(self) -> str:
        """Return the preferred set among this one's siblings."""
        return next((lead for lead, rest in SIBLINGS if re.fullmatch(rest, self.prefix)), self.prefix)


@dataclass(frozen=True)
class Icon:
    set: IconSet
    name: str
    caption: str
    svg: str

    @property
    def id(self) -> str:
        return f"{self.set.prefix}--{self.name}"

    def mentions(self, keyword: str) -> bool:
        return keyword in self.caption.split()


def read_icons(package: Path, keywords: Collection[str]) -> list[Icon]:
    """Return the icons with a keyword in their name, each in only its coloured or else its plainest style."""
    icons = [icon for icon_set in _open_sets(package) for icon in _icons_of(icon_set, package, set(keywords))]
    drawings: dict[tuple[str, str], Icon] = {}
    for icon in sorted(icons, key=_style_rank):
        drawings.setdefault((icon.set.lead, icon.caption), icon)
    return list(drawings.values())


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def _style_rank(icon: Icon) -> tuple[bool, bool, bool, int, str]:
    faint = re.search(r"-(thin|light|10|12|16)\b", icon.name) is not None
    return not icon.set.colour, icon.set.prefix != icon.set.lead, faint, len(icon.name), icon.id


def _open_sets(package: Path) -> Iterator[IconSet]:
    for prefix, info in read_json(package / "collections.json").items():
        author, licence, category = info["author"], info["license"], info.get("category", "")
        if licence.get("spdx") in LICENCES and not category.startswith(LOGO_CATEGORIES):
            yield IconSet(
                prefix=prefix,
                name=info["name"],
                url=author.get("url") or f"https://icon-sets.iconify.design/{prefix}/",
                category=category,
                colour=info.get("palette", False),
            )


def _icons_of(icon_set: IconSet, package: Path, keywords: set[str]) -> Iterator[Icon]:
    data = read_json(package / "json" / f"{icon_set.prefix}.json")
    starts = "|".join(filter(None, data.get("prefixes", ())))
    endings = "|".join([STYLES, *filter(None, data.get("suffixes", ()))])
    style = re.compile(rf"^({starts})-|(-({endings}))+$")
    for name, icon in data["icons"].items():
        if keywords.isdisjoint(name.split("-")) or icon.get("hidden") or "<animate" in icon["body"]:
            continue
        caption = style.sub("", name).replace("-", " ")
        if not BRANDS.search(caption):
            yield Icon(icon_set, name, caption, _svg(data | icon))


def _svg(icon: dict[str, Any]) -> str:
    left, top, width, height = icon.get("left", 0), icon.get("top", 0), icon.get("width", 16), icon.get("height", 16)
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'viewBox="{left} {top} {width} {height}">{icon["body"]}</svg>'
    )
