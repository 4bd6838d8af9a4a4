"""Cut the bundled sample from the npm package @iconify/json. The same package gives the same files.

pip install resvg-py
npm pack @iconify/json@2.2.562
python -m scripts.make_sample iconify-json-2.2.562.tgz
"""

import argparse
import csv
import hashlib
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np

from scripts.icon_sample.credits import CONFIRMED, credits_text
from scripts.icon_sample.icons import Icon, read_icons, read_json
from scripts.icon_sample.render import outline, render
from scripts.icon_sample.senses import SENSES, sense_of

SAMPLE = Path(__file__).parents[1] / "visdis" / "sample"
MAX_PICTURES_OF_FIRST_KEYWORD = 200  # the first run embeds them all while the user waits
MAX_PICTURES_PER_KEYWORD = 280
MAX_TESTS_PER_KEYWORD = 45
MAX_SIMILARITY_TO_TEST = 0.98  # unrelated sets draw simple icons almost identically, which would leak a test picture

# Held out with all their siblings. Between them they cover every sense, and leave most colour sets to the collection.
HELD_OUT = {
    *("at-icons", "boxicons", "fontisto", "fxemoji", "game-icons", "gravity-ui", "hugeicons", "iconoir", "la"),
    *("flat-color-icons", "material-symbols", "memory", "mingcute", "noto", "noto-v1", "pepicons-pop", "ph", "ri"),
    *("tabler", "wpf"),
}

CREDIT_COLUMNS = ["creator", "licence", "licence_url", "page"]


def make_sample(package: Path, out: Path) -> None:
    icons = sorted(read_icons(package, SENSES), key=colour_first)
    held_out = [icon for icon in icons if icon.set.lead in HELD_OUT]
    labelled = []
    for keyword in SENSES:
        for icon in choose_tests(keyword, held_out):
            labelled.append((keyword, icon))
    searchable = [icon for icon in icons if icon.set.lead not in HELD_OUT]
    collection = choose_collection(searchable, [icon for _, icon in labelled])

    # Licences are applied last, so that confirming or dropping a set changes no other set's pictures.
    collection = [icon for icon in collection if icon.set.prefix in CONFIRMED]
    labelled = [(keyword, icon) for keyword, icon in labelled if icon.set.prefix in CONFIRMED]
    tests = [icon for _, icon in labelled]

    write_pictures(out / "pictures", collection)
    write_pictures(out / "test", tests)
    write_table(
        out / "captions.csv",
        ["file", "caption", *CREDIT_COLUMNS],
        ([f"pictures/{icon.id}.webp", icon.caption, *credit(icon)] for icon in collection),
    )
    write_table(
        out / "labels.csv",
        ["keyword", "file", "sense", *CREDIT_COLUMNS],
        ([keyword, f"test/{icon.id}.webp", sense_of(keyword, icon), *credit(icon)] for keyword, icon in labelled),
    )
    sets = [icon.set for icon in collection + tests]
    write_text(out / "CREDITS.md", credits_text(sets, read_json(package / "package.json")["version"]))
    write_text(out / "keywords.txt", "".join(f"{keyword}\n" for keyword in SENSES))
    print(f"Wrote {len(collection)} captioned pictures and {len(tests)} labels to {out}")


def colour_first(icon: Icon) -> tuple[bool, bytes]:
    """Return a sort key: coloured icons first, and then a repeatable order that ignores the sense."""
    return not icon.set.colour, hashlib.sha256(icon.id.encode()).digest()


def choose_tests(keyword: str, icons: Sequence[Icon]) -> list[Icon]:
    """Choose one icon of each sense in turn, starting with the shortest names."""
    plain_first = sorted(icons, key=lambda icon: len(icon.caption.split()))
    senses = []
    for sense in SENSES[keyword]:
        senses.append([icon for icon in plain_first if sense_of(keyword, icon) == sense])
    in_turn = filter(None, chain.from_iterable(zip_longest(*senses)))
    return list(islice(distinct(in_turn), MAX_TESTS_PER_KEYWORD))


def choose_collection(icons: Sequence[Icon], tests: Sequence[Icon]) -> list[Icon]:
    """Choose icons in order, for as long as all of their keywords have room."""
    test_outlines = np.array([outline(render(icon.svg)) for icon in tests])
    room = dict.fromkeys(SENSES, MAX_PICTURES_PER_KEYWORD) | {next(iter(SENSES)): MAX_PICTURES_OF_FIRST_KEYWORD}
    chosen = []
    for icon in distinct(icon for icon in icons if fits(icon, room)):
        if (test_outlines @ outline(render(icon.svg))).max() < MAX_SIMILARITY_TO_TEST:
            chosen.append(icon)
            for keyword in filter(icon.mentions, SENSES):
                room[keyword] -= 1
    return chosen


def fits(icon: Icon, room: dict[str, int]) -> bool:
    return min((room[keyword] for keyword in room if icon.mentions(keyword)), default=0) > 0


def distinct(icons: Iterable[Icon]) -> Iterator[Icon]:
    """Yield the icons whose picture is neither blank nor a repeat."""
    seen = {b""}
    for icon in icons:
        picture = render(icon.svg)
        if picture not in seen:
            seen.add(picture)
            yield icon


def credit(icon: Icon) -> list[str]:
    page = f"https://icon-sets.iconify.design/{icon.set.prefix}/{icon.name}/"
    confirmed = CONFIRMED[icon.set.prefix]
    return [confirmed.creator, confirmed.licence, confirmed.licence_url, page]


def write_pictures(folder: Path, icons: Iterable[Icon]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for icon in icons:
        (folder / f"{icon.id}.webp").write_bytes(render(icon.svg))


def write_table(path: Path, header: list[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("package", type=Path, help="the npm tarball, or the folder that holds its package.json")
    parser.add_argument("--out", type=Path, default=SAMPLE, help="its pictures/ and test/ are replaced")
    arguments = parser.parse_args()
    if arguments.package.is_dir():
        make_sample(arguments.package, arguments.out)
        return
    with tempfile.TemporaryDirectory() as unpacked, tarfile.open(arguments.package) as tarball:
        tarball.extractall(unpacked, filter="data")
        make_sample(Path(unpacked) / "package", arguments.out)


if __name__ == "__main__":
    main()
