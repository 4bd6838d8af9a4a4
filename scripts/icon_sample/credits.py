"""The confirmed licences of the icon sets, and the text of CREDITS.md."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from scripts.icon_sample.icons import IconSet

FOLDER = Path(__file__).parent / "licences"
LICENCE_URLS = {
    "CC-BY-4.0": "https://creativecommons.org/licenses/by/4.0/",
    "CC0-1.0": "https://creativecommons.org/publicdomain/zero/1.0/",
    "MIT": "https://spdx.org/licenses/MIT.html",
    "ISC": "https://spdx.org/licenses/ISC.html",
    "Apache-2.0": "https://spdx.org/licenses/Apache-2.0.html",
}
# These ask for their text to travel with every copy. CC-BY asks for a link, and CC0 for nothing.
QUOTED = ("MIT", "ISC", "Apache-2.0")

INTRODUCTION = """\
# Credits

The pictures in `pictures/` and `test/` are icons from the sets below, as packaged by [Iconify](https://iconify.design)
in `@iconify/json` {version}. They keep their own licences; the licence of visdis does not cover them. They come without
warranty, and their authors do not endorse visdis. Each licence was confirmed in the set's own package.

**Changes:** each icon was rendered from SVG to a bitmap, trimmed, centred on white and compressed. Captions are the
icons' names without their style suffixes. A file is named `<prefix>--<icon name>.webp`; `captions.csv` and `labels.csv`
give each file's creator, licence and page.

| Prefix | Set | Author | Source | Licence | Confirmed in |
|---|---|---|---|---|---|"""


@dataclass(frozen=True)
class Credit:
    """What an icon set's own package says of its licence."""

    package: str
    licence: str
    creator: str
    notice: str

    @property
    def licence_url(self) -> str:
        return LICENCE_URLS[self.licence]


def read_confirmed() -> dict[str, Credit]:
    """Return the credit of each set whose licence is confirmed, by the set's prefix."""
    entries = tomllib.loads((FOLDER / "confirmed.toml").read_text(encoding="utf-8"))
    return {prefix: Credit(**entry) for prefix, entry in entries.items()}


CONFIRMED = read_confirmed()


def credits_text(icon_sets: Iterable[IconSet], version: str) -> str:
    """Return CREDITS.md: a table of the sets, and then each licence with the notices of its sets."""
    lines = [INTRODUCTION.format(version=version)]
    notices: dict[str, list[str]] = {licence: [] for licence in LICENCE_URLS}
    for icon_set in sorted(set(icon_sets), key=lambda icon_set: icon_set.prefix):
        credit = CONFIRMED[icon_set.prefix]
        link = f"[{credit.licence}]({credit.licence_url})"
        cells = [f"`{icon_set.prefix}`", icon_set.name, credit.creator, f"<{icon_set.url}>", link, credit.package]
        lines.append(f"| {' | '.join(cells)} |")
        notices[credit.licence].append(f"{icon_set.name}: {credit.notice}")

    for licence, its_notices in notices.items():
        lines += ["", f"## {licence}", "", "```text", *its_notices]
        if licence in QUOTED:
            text = (FOLDER / f"{licence}.txt").read_text(encoding="utf-8")
            lines += ["", text.strip("\n")]
        lines.append("```")
    return "\n".join(lines) + "\n"
