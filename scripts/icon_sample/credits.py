"""The text of CREDITS.md."""

from collections.abc import Iterable
from pathlib import Path

from scripts.icon_sample.icons import IconSet

# These ask for their text to travel with every copy. CC-BY asks for a link, and CC0 for nothing.
QUOTED = ("MIT", "ISC", "Apache-2.0")
TEXTS = Path(__file__).parent / "licences"

INTRODUCTION = """\
# Credits

The pictures in `pictures/` and `test/` are icons from the sets below, as packaged by [Iconify](https://iconify.design)
in `@iconify/json` {version}. They keep their own licences; the licence of visdis does not cover them. They come without
warranty, and their authors do not endorse visdis.

**Changes:** each icon was rendered from SVG to a bitmap, trimmed, centred on white and compressed. Captions are the
icons' names without their style suffixes. A file is named `<prefix>--<icon name>.webp`; `captions.csv` and `labels.csv`
give each file's creator, licence and page.

| Prefix | Set | Author | Source | Licence |
|---|---|---|---|---|"""


def credits_text(icon_sets: Iterable[IconSet], version: str) -> str:
    sets = sorted(set(icon_sets), key=lambda s: s.prefix)
    lines = [INTRODUCTION.format(version=version)]
    lines += [f"| `{s.prefix}` | {s.name} | {s.author} | <{s.url}> | [{s.licence}]({s.licence_url}) |" for s in sets]
    for licence in QUOTED:
        notices = "\n".join(f"{s.name}: Copyright (c) {s.author}" for s in sets if s.licence == licence)
        text = (TEXTS / f"{licence}.txt").read_text(encoding="utf-8").strip("\n")
        lines += ["", f"## {licence}", "", "```text", notices, "", text, "```"]
    return "\n".join(lines) + "\n"
