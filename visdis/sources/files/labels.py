"""Pictures whose sense is known: labels for evaluation, and the examples of a sense that the user defines."""

from pathlib import Path

from visdis.errors import VisdisError
from visdis.sources.base import SourceOptions
from visdis.sources.files.allowed_paths import AllowedPaths, admit
from visdis.sources.files.archive import is_archive, unpack
from visdis.sources.files.finder import Finder
from visdis.sources.files.folders import Folder, as_words, is_hidden, shown
from visdis.sources.files.layouts import find_tables
from visdis.sources.files.ranked import listed, plain
from visdis.sources.files.rows import picture_rows
from visdis.types import Hit, Label

MOST_EXAMPLES = 2000


def read_labels(path: Path, keyword: str, options: SourceOptions) -> list[Label]:
    """The keyword's labelled pictures, each once, from a folder for each sense, a table, or a ZIP of either."""
    real, allowed = _opened(path, options)
    labels = (
        _from_folder(real, keyword, allowed)
        if real.is_dir()
        else _from_table(real, keyword, Finder(real.parent, allowed))
    )
    if not labels:
        raise VisdisError(
            f"{path} holds no labelled pictures. Give a folder with a folder for each sense, "
            "or a table with the columns file and sense."
        )
    spellings: dict[str, str] = {}
    pictures: dict[str, Label] = {}
    for label in labels:
        sense = spellings.setdefault(plain(label.sense), label.sense)
        first = pictures.setdefault(label.hit.location, Label(label.hit, sense))
        if first.sense != sense:
            raise VisdisError(f'{path} labels {label.hit.file} both "{first.sense}" and "{sense}". Keep one.')
    return list(pictures.values())


def read_examples(path: Path, options: SourceOptions) -> list[Hit]:
    """A picture, or those of a folder or an archive."""
    real, allowed = _opened(path, options)
    if not real.is_dir():
        return [Hit(shown(real.name), str(real))]
    folder = Folder(real, allowed)
    hits = list(map(folder.hit, folder.pictures))
    if len(hits) > MOST_EXAMPLES:
        raise VisdisError(f"{path} holds {len(hits):,} pictures. Give {MOST_EXAMPLES:,} examples at most.")
    return hits


def _opened(path: Path, options: SourceOptions) -> tuple[Path, AllowedPaths]:
    real, allowed = admit(path, options)
    if is_archive(real):
        real = unpack(real, options.unpack_to, options.most_unpacked)
        allowed = AllowedPaths((real,))
    return real, allowed


def keyword_folders(root: Path) -> dict[str, Path]:
    """Those that hold a folder for each sense, as in the data sets of several keywords."""
    folders = {each.parent for each in root.glob("*/*") if each.is_dir() and not is_hidden(each.name)}
    return {plain(as_words(folder.name)): folder for folder in sorted(folders) if not is_hidden(folder.name)}


def _from_folder(root: Path, keyword: str, allowed: AllowedPaths) -> list[Label]:
    folder = Folder(root, allowed)
    if own := keyword_folders(folder.top).get(plain(keyword)):
        folder = Folder(root := own, allowed)
    if tables := find_tables(folder, {"sense"}):
        return [
            label for table in tables for label in _from_table(table, keyword, Finder(root, allowed, folder.pictures))
        ]
    if folder.top != root and all(picture.parent == folder.top for picture in folder.pictures):
        folder.top = folder.top.parent  # the folder of the only sense, not a wrapper
    return [
        Label(folder.hit(picture), sense)
        for picture, sense in zip(folder.pictures, folder.groups, strict=True)
        if sense
    ]


def _from_table(path: Path, keyword: str, finder: Finder) -> list[Label]:
    table = finder.read(path)
    if set(table.header[2:]) <= {"column 3"} and list(table.columns.values()) in ([[0]], [[1]]):
        # Of two columns, the one that names no files. A separator may end each row.
        table.columns["sense"] = [1 - at for [at] in table.columns.values()]
    if "sense" not in table.columns:
        raise VisdisError(f'{path} has no column "sense". Add one that gives the sense of each picture.')
    rows = [(plain(row["keyword"]), Label(hit, row["sense"])) for _, row, hit in picture_rows(table, finder)]
    labelled = [(of, label) for of, label in rows if label.sense]
    labels = [label for of, label in labelled if of in ("", plain(keyword))]
    if labelled and not labels:
        known = listed(sorted({of for of, _ in labelled}))
        raise VisdisError(f'{path} has no labels for "{keyword}". Its keywords: {known}.')
    return labels
