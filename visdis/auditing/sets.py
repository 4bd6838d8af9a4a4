"""A labelled set as it lies: its pictures, the rows that speak of each, and its splits and classes."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from visdis.auditing.columns import FOLDERS, Classes, are_classes, find_classes, one_spelling, split_column
from visdis.auditing.findings import Form, Line, Row
from visdis.errors import VisdisError
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.files.allowed_paths import AllowedPaths, admit
from visdis.sources.files.archive import is_archive, unpack
from visdis.sources.files.finder import Finder, TwoFolders
from visdis.sources.files.folders import Folder, Folders, group_depths, shown, split_in, splits_among
from visdis.sources.files.grids import parquet_grid, read_text
from visdis.sources.files.layouts import INVENTORY, may_describe, shards_in
from visdis.sources.files.local import Local
from visdis.sources.files.shards import is_shard, shard_of, sidecar_record
from visdis.sources.files.tables import (
    LIST_SUFFIXES,
    TABLE_SUFFIXES,
    NoHeader,
    Table,
    cell_text,
    column_indices,
    could_name_file,
)
from visdis.types import Hit, Skipped

_MOST_LISTS = 20  # text files in one folder. More are one for each picture


@dataclass(frozen=True)
class LabelledSet:
    source: str
    rows: tuple[Row, ...]  # with no findings yet
    skipped: tuple[Skipped, ...] = ()
    form: Form | None = None
    origin: str = ""  # of its classes
    warnings: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        classes, splits = ({getattr(row, name) for row in self.rows} - {""} for name in ("label", "split"))
        counted = f"{len(self.rows):,} files, in {len(classes)} class{'es' * (len(classes) != 1)}"
        named = f" from {self.origin}" * bool(self.origin)
        return counted + named + (f", and the splits {', '.join(sorted(splits))}" if splits else "")


@dataclass
class _Entry:
    hit: Hit
    folders: Folders  # from the set's root down
    split: str = ""  # as a table states it
    lines: list[Line] = field(default_factory=list)


@dataclass
class _Found:
    entries: list[_Entry]
    form: Form | None = None
    skipped: list[Skipped] = field(default_factory=list)
    by_folders: bool = False  # folders that look like classes count for more than a table


def read_set(
    source: PictureSource, options: SourceOptions, labels: Sequence[str] | None, classes_from: str, picture_folder: str
) -> LabelledSet:
    found = _in_files(Path(source.name), options, picture_folder) if isinstance(source, Local) else None
    found = found or _in_collection(source)
    entries = found.entries
    if labels is not None and len(labels) != len(entries):
        raise VisdisError(f"There are {len(entries):,} pictures but {len(labels):,} labels. Give one for each.")
    places = [each.folders for each in entries]
    described = [each for each in entries if each.lines] or entries
    top = len(os.path.commonprefix(places))  # noqa: RUF071 (of tuples)
    depths = {} if shard_of(entries[0].hit.location) else group_depths(places, top)
    folders = {place: shown(place[at]) for place, at in depths.items()}
    columns, clashes = _columns(entries)
    if labels is None:
        first = found.by_folders and are_classes(folders.get(each.folders, "") for each in described)
        names, files = [folders.get(place, "") for place in places], [each.hit.file for each in entries]
        classes = find_classes(columns, names, files, chosen=classes_from, folders_first=first)
    else:
        classes = Classes(labels)
    in_folders = FOLDERS in classes.holders
    parents = [place[: depths.get(place, 0)] if in_folders else at for at, place in enumerate(places)]
    spelt, warnings = one_spelling(classes.labels, parents)
    if several := [entries[at].hit.file for at, names in clashes.items() if names & set(classes.holders)]:
        warnings.append(f"With more than one class, and so with none: {len(several):,}, such as {several[0]}.")
    splits, rows = splits_among(name for place in set(places) for name in place), []
    for each, label in zip(entries, spelt, strict=True):
        depth = depths.get(each.folders) if in_folders else None
        # The folder of the class "train" is no split.
        above = (
            name for at, name in enumerate(each.folders) if at != depth and (name, at + 1) != (label, len(each.folders))
        )
        split = each.split or next(filter(None, map(splits.get, above)), "")
        if label or split or each.lines or len(described) == len(entries) or in_folders:
            rows.append(Row(each.hit, label, split=split, lines=tuple(each.lines), depth=depth))
        else:
            found.skipped.append(Skipped(each.hit.file, "named by no table"))
    form = found.form and replace(found.form, holders=classes.holders)
    return LabelledSet(
        source.name, tuple(rows), tuple(found.skipped), form, classes.origin, (*classes.warnings, *warnings)
    )


def _columns(entries: Sequence[_Entry]) -> tuple[dict[str, list[str]], dict[int, set[str]]]:
    """Each column's value for each picture. It has none where its rows differ, and those places come second."""
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * len(entries))
    clashes: dict[int, set[str]] = defaultdict(set)
    for at, entry in enumerate(entries):
        for name, text in (cell for line in entry.lines for cell in line.cells.items() if cell[1]):
            if columns[name][at] not in ("", text) or "\n" in text:
                clashes[at].add(name)
            columns[name][at] = "" if name in clashes.get(at, ()) else text
    return dict(columns), clashes


def _with_splits(records: Sequence[Mapping[Any, Any]]) -> Iterator[tuple[dict[str, str], str]]:
    """Each record as text, less the column of splits, and its split."""
    texts = [{str(name): cell_text(cell) for name, cell in record.items()} for record in records]
    names = dict.fromkeys(name for record in texts for name in record)
    name, splits = split_column({name: [record.get(name, "") for record in texts] for name in names}) or ("", ())
    for at, record in enumerate(texts):
        record.pop(name, None)
        yield record, splits[at] if splits else ""


def _in_collection(source: PictureSource) -> _Found:
    """Shards, or pictures in memory."""
    if (collection := getattr(source, "collection", None)) is None:
        raise VisdisError(f"{source.name} is not a labelled set. Give a folder with a folder for each class.")
    hits = list(collection.hits)
    shards = [shard_of(each.hit.location) for each in hits]
    # By its name, where a shard has both that and a number.
    stated = [{"label": (h.query or h.label) if h.label.isdigit() else (h.label or h.query)} for h in hits]
    records, lines, form = collection.records or stated, [(Path(), 0)] * len(hits), None
    if all(shard and shard.suffix.lower() == ".parquet" for shard in shards):
        files = list(dict.fromkeys(filter(None, shards)))
        rows = [(file, number, record) for file in files for number, record in enumerate(_in_parquet(file), start=1)]
        records, lines = [record for *_, record in rows], [row[:2] for row in rows]
        root = Path(source.name) if Path(source.name).is_dir() else Path(os.path.commonpath([f.parent for f in files]))
        form = Form(root, tuple(files))
    entries = [
        _Entry(each.hit, tuple(each.hit.file.split("/")[:-1]), split, [Line(*line, cells)])
        for each, line, (cells, split) in zip(hits, lines, _with_splits(records), strict=True)
    ]
    return _Found(entries, form, list(collection.skipped()))


def _in_parquet(path: Path) -> Iterator[dict[str, Any]]:
    from pyarrow.parquet import ParquetFile

    header = next(rows := parquet_grid(file := ParquetFile(path)))
    return (dict(zip(header, next(rows, ()), strict=False)) for _ in range(file.metadata.num_rows))


def _in_files(path: Path, options: SourceOptions, picture_folder: str) -> _Found | None:
    """A folder, an archive or a table. None for shards."""
    path, allowed = admit(path, options)
    if path.is_file() and is_shard(path):
        return None
    if is_archive(path):
        path = unpack(path, options.unpack_to, options.max_unpacked_bytes)
        allowed = AllowedPaths((path,))
    folder = Folder(path, allowed) if path.is_dir() else None
    if folder and shards_in(folder):
        return None
    root = path if folder else path.parent
    finder = Finder(root, allowed, folder.pictures if folder else None)
    if picture_folder:
        finder = Finder(allowed.check(root / Path(picture_folder).expanduser()), allowed)
        if not finder.root.is_dir():
            raise VisdisError(f"There is no folder {finder.root}.")
    try:
        return _in_folder(folder, finder) if folder else _in_table(finder.read(path), finder)
    except TwoFolders as doubt:
        raise VisdisError(f"{doubt} Or name it with --picture-folder, or `picture_folder` in Python.") from None


def _in_table(table: Table, finder: Finder) -> _Found:
    named = list(_named(table, finder))
    own = {Path(hit.location) for hit, _, _ in named if not hit.remote and hit.location != hit.file}
    files = (table.path, *filter(Path.is_file, sorted(own)))
    root = Path(os.path.commonpath([file.parent for file in files]))
    return _Found(_entries(named, root), Form(root, files, {table.path: table}))


def _in_folder(folder: Folder, finder: Finder) -> _Found:
    pictures, tables, skipped = set(map(str, folder.pictures)), dict[Path, Table](), list[Skipped]()
    named: list[tuple[Hit, str, Line]] = []
    sidecars = [folder.sidecars(".json"), folder.sidecars(".cls", words=False)]
    beside = {file for some in sidecars for file in some.values()}
    for file in _table_files(folder, beside):
        try:
            rows = list(_named(table := finder.read(file), finder))
        except VisdisError as fault:
            if isinstance(fault, TwoFolders) or not (isinstance(fault, NoHeader) or are_classes(folder.groups)):
                raise
            continue
        if not pictures or any(hit.location in pictures for hit, _, _ in rows):
            tables[file], named = table, named + rows
    entries = _entries(named, folder.root)
    listed = {each.hit.location for each in entries}
    entries += (
        _Entry(folder.hit(file), file.parts[len(folder.root.parts) : -1])
        for file in folder.pictures
        if str(file) not in listed
    )
    if not entries:
        raise VisdisError(f"{folder.root} holds no pictures, and no table that names any.")
    for each in entries:
        for file in filter(None, (some.get(Path(each.hit.location)) for some in sidecars)):
            record = sidecar_record(folder.hit(file).file, read_text(file), skipped)
            cells = {k: cell_text(v) for k, v in record.items() if column_indices((k,)).keys() & {"sense", "query"}}
            each.split = each.split or split_in(cell_text(record.get("split")))
            each.lines.append(Line(file, 0, cells))
    used = {*folder.pictures, *tables, *beside, *folder.sidecars(".txt").values()}
    skipped += (Skipped(folder.hit(file).file, "not a picture") for file in folder.files if file not in used)
    by_folders = not any(path.stem == "metadata" and "sense" in table.columns for path, table in tables.items())
    return _Found(entries, Form(folder.root, tuple(folder.files), tables, whole=True), skipped, by_folders)


def _table_files(folder: Folder, sidecars: set[Path]) -> Iterator[Path]:
    """Those beside or above the pictures, or in a folder of their own such as meta/."""
    with_pictures = {
        parent for folder in {file.parent for file in folder.pictures} for parent in (folder, *folder.parents)
    }
    inside: dict[Path, list[Path]] = defaultdict(list)
    for file in folder.files:
        # Kaggle's sample of a submission has made-up labels.
        if file.suffix.lower() in (*TABLE_SUFFIXES, *LIST_SUFFIXES) and "submission" not in file.name.lower():
            inside[file.parent] += [file] * (file not in sidecars)
    for parent, files in inside.items():
        if len(files) <= _MOST_LISTS and not (parent / INVENTORY).exists():
            yield from (file for file in files if may_describe(folder, file) or parent not in with_pictures)


def _named(table: Table, finder: Finder) -> Iterator[tuple[Hit, str, Line]]:
    """Each row's picture and split."""
    rows = [
        (number, cells, Hit(file, location))
        for number, cells, row, location in finder.located(table)
        if could_name_file(file := row["file"] or row["url"]) or Path(location).is_file()
    ]
    naming = {at for column in ("file", "url") for at in table.columns.get(column, ())}
    records = [
        {name: cell for at, (name, cell) in enumerate(zip(table.header, cells, strict=False)) if at not in naming}
        for _, cells, _ in rows
    ]
    own = split_in(table.path.stem) or splits_among([table.path.parent.name]).get(table.path.parent.name, "")
    for (number, _, hit), (cells, split) in zip(rows, _with_splits(records), strict=True):
        yield hit, split or own, Line(table.path, number, cells, hit.file)


def _entries(named: Iterable[tuple[Hit, str, Line]], root: Path) -> list[_Entry]:
    """The rows of one picture speak of it together, as captions and boxes do, unless they list it once more."""
    entries, seen = list[_Entry](), dict[str, list[_Entry]]()
    for hit, split, line in named:
        path, earlier = Path(hit.location), seen.setdefault(hit.location, [])
        same = next((each for each in earlier if not (split and each.split) or split == each.split), None)
        if same is None or (len(line.cells) < 2 and line.table == same.lines[0].table and not _is_caption(line)):
            inside = not hit.remote and path.is_relative_to(root)
            same = _Entry(hit, path.parts[len(root.parts) * inside : -1] * (not hit.remote))
            earlier.append(same)
            entries.append(same)
        same.split = same.split or split
        same.lines.append(line)
    # A name alone may not tell the pictures apart.
    plain = len({each.lines[0].table for each in entries}) == 1 and len({each.hit.file for each in entries}) >= len(
        seen
    )
    for each in entries:
        if (path := Path(each.hit.location)).is_relative_to(root) and not (plain and each.hit.file.endswith(path.name)):
            each.hit = replace(each.hit, file=shown(path.relative_to(root).as_posix()))
    return entries


def _is_caption(line: Line) -> bool:
    return "caption" in column_indices(tuple(line.cells))
