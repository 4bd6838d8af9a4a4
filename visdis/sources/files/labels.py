"""Reads pictures whose sense is known: labels for evaluation, and the examples of a sense that the user defines."""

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
from visdis.sources.files.tables import Table
from visdis.types import Hit, Label

MAX_EXAMPLES = 2000


def read_labels(path: Path, keyword: str, options: SourceOptions) -> list[Label]:
    """Return the keyword's labelled pictures, each once, from a folder for each sense, a table, or a ZIP of either."""
    real, allowed = _admit_and_unpack(path, options)
    if real.is_dir():
        labels = _from_folder(real, keyword, allowed)
    else:
        labels = _from_table(real, keyword, Finder(real.parent, allowed))
    if not labels:
        raise VisdisError(
            f"{path} holds no labelled pictures. Give a folder with a folder for each sense, "
            "or a table with the columns file and sense."
        )
    spellings: dict[str, str] = {}  # the first of each sense, so that "Fish" and "fish" are one
    pictures: dict[str, Label] = {}
    for label in labels:
        sense = spellings.setdefault(plain(label.sense), label.sense)
        first = pictures.setdefault(label.hit.location, Label(label.hit, sense))
        if first.sense != sense:
            raise VisdisError(f'{path} labels {label.hit.file} both "{first.sense}" and "{sense}". Keep one.')
    return list(pictures.values())


def read_examples(path: Path, options: SourceOptions) -> list[Hit]:
    """Return the hit for one picture, or the hits for the pictures in a folder or an archive."""
    real, allowed = _admit_and_unpack(path, options)
    if not real.is_dir():
        return [Hit(shown(real.name), str(real))]
    folder = Folder(real, allowed)
    hits = list(map(folder.hit, folder.pictures))
    if len(hits) > MAX_EXAMPLES:
        raise VisdisError(f"{path} holds {len(hits):,} pictures. Give {MAX_EXAMPLES:,} examples at most.")
    return hits


def _admit_and_unpack(path: Path, options: SourceOptions) -> tuple[Path, AllowedPaths]:
    """Return what `admit` does, or for an archive the folder that it was unpacked to."""
    real, allowed = admit(path, options)
    if is_archive(real):
        real = unpack(real, options.unpack_to, options.max_unpacked_bytes)
        allowed = AllowedPaths((real,))
    return real, allowed


def keyword_folders(root: Path) -> dict[str, Path]:
    """Return the folders in `root` that have subfolders, by keyword, as a data set of several keywords has them."""
    folders = {path.parent for path in root.glob("*/*") if path.is_dir() and not is_hidden(path.name)}
    return {plain(as_words(folder.name)): folder for folder in sorted(folders) if not is_hidden(folder.name)}


def _from_folder(root: Path, keyword: str, allowed: AllowedPaths) -> list[Label]:
    """Return the labels in a folder's tables, or else those that its subfolders' names give."""
    folder = Folder(root, allowed)
    keyword_folder = keyword_folders(folder.top).get(plain(keyword))
    if keyword_folder:
        folder = Folder(keyword_folder, allowed)

    labels = []
    tables = find_tables(folder, {"sense"})
    if tables:
        finder = Finder(folder.root, allowed, folder.pictures)
        for table in tables:
            labels += _from_table(table, keyword, finder)
        return labels

    has_one_subfolder = folder.top != folder.root and all(picture.parent == folder.top for picture in folder.pictures)
    if has_one_subfolder:
        folder.top = folder.top.parent  # it is the folder of the only sense, and not a wrapper
    for picture, sense in zip(folder.pictures, folder.groups, strict=True):
        if sense:
            labels.append(Label(folder.hit(picture), sense))
    return labels


def _from_table(path: Path, keyword: str, finder: Finder) -> list[Label]:
    """Return the labels in the rows that name this keyword or no keyword."""
    table = finder.read(path)
    _guess_sense_column(table)
    if "sense" not in table.columns:
        raise VisdisError(f'{path} has no column "sense". Add one that gives the sense of each picture.')
    labels = []
    other_keywords = set()
    for _, row, hit in picture_rows(table, finder):
        if not row["sense"]:
            continue
        row_keyword = plain(row["keyword"])
        if row_keyword in ("", plain(keyword)):
            labels.append(Label(hit, row["sense"]))
        else:
            other_keywords.add(row_keyword)
    if other_keywords and not labels:
        raise VisdisError(f'{path} has no labels for "{keyword}". Its keywords: {listed(sorted(other_keywords))}.')
    return labels


def _guess_sense_column(table: Table) -> None:
    """In a table of two columns of which only the files' is known, mark the other as the sense column."""
    has_two_columns = set(table.header[2:]) <= {"column 3"}  # a separator at the end of each row adds an empty third
    known_indices = list(table.columns.values())
    if has_two_columns and known_indices == [[0]]:
        table.columns["sense"] = [1]
    elif has_two_columns and known_indices == [[1]]:
        table.columns["sense"] = [0]
