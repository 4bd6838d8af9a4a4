"""Lists a labelled set's pictures, each with the rows of tables and the sidecar files that describe it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from visdis.auditing.columns import are_classes, split_column
from visdis.auditing.findings import Form, Line
from visdis.auditing.rewrite import SIDECAR_ROW
from visdis.errors import VisdisError
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.files.allowed_paths import AllowedPaths, admit
from visdis.sources.files.archive import is_archive, unpack
from visdis.sources.files.finder import Finder, TwoFolders
from visdis.sources.files.folders import Folder, Folders, shown, split_in, splits_among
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

_MAX_TABLES_PER_FOLDER = 20  # a folder with more has a text file for each picture


@dataclass
class Entry:
    """A picture, and what the set says about it."""

    hit: Hit
    folders: Folders  # from the set's root down
    split: str = ""  # as a table states it
    lines: list[Line] = field(default_factory=list)


@dataclass
class Listing:
    """A set's pictures, before its classes and splits are known."""

    entries: list[Entry]
    form: Form | None = None
    skipped: list[Skipped] = field(default_factory=list)
    prefers_folders: bool = False  # whether folders that look like classes count for more than a table


class _TableRow(NamedTuple):
    hit: Hit
    split: str
    line: Line


def list_set(source: PictureSource, options: SourceOptions, picture_folder: str) -> Listing:
    """List a folder, an archive, a table, shards, or pictures in memory."""
    if not isinstance(source, Local):
        return _list_collection(source)
    path, allowed = admit(Path(source.name), options)
    if path.is_file() and is_shard(path):
        return _list_collection(source)
    if is_archive(path):
        path = unpack(path, options.unpack_to, options.max_unpacked_bytes)
        allowed = AllowedPaths((path,))
    folder = Folder(path, allowed) if path.is_dir() else None
    if folder and shards_in(folder):
        return _list_collection(source)

    root = path if folder else path.parent
    if picture_folder:
        finder = Finder(allowed.check(root / Path(picture_folder).expanduser()), allowed)
        if not finder.root.is_dir():
            raise VisdisError(f"There is no folder {finder.root}.")
    else:
        finder = Finder(root, allowed, folder.pictures if folder else None)
    try:
        return _list_folder(folder, finder) if folder else _list_table(finder.read(path), finder)
    except TwoFolders as error:
        raise VisdisError(f"{error} Or name it with --picture-folder, or `picture_folder` in Python.") from None


def _list_collection(source: PictureSource) -> Listing:
    """List shards, or pictures in memory."""
    collection = getattr(source, "collection", None)
    if collection is None:
        raise VisdisError(f"{source.name} is not a labelled set. Give a folder with a folder for each class.")
    members = list(collection.hits)
    records = collection.records or [{"label": _class_name(member.label, member.query)} for member in members]
    origins = [(Path(), 0)] * len(members)  # each record's table and row number
    form = None

    shards = [shard_of(member.hit.location) for member in members]
    if all(shard and shard.suffix.lower() == ".parquet" for shard in shards):
        files = list(dict.fromkeys(filter(None, shards)))
        records, origins = [], []
        for file in files:
            for number, record in enumerate(_parquet_records(file), start=1):
                records.append(record)
                origins.append((file, number))
        root = Path(source.name) if Path(source.name).is_dir() else _common_folder(files)
        form = Form(root, tuple(files))

    entries = []
    for member, (table, number), (cells, split) in zip(members, origins, _with_splits(records), strict=True):
        folders = tuple(member.hit.file.split("/")[:-1])
        entries.append(Entry(member.hit, folders, split, [Line(table, number, cells)]))
    return Listing(entries, form, list(collection.skipped()))


def _class_name(label: str, query: str) -> str:
    """Return a shard member's class, by its name where the shard has both that and a number."""
    if label.isdigit():
        return query or label
    return label or query


def _parquet_records(path: Path) -> Iterator[dict[str, Any]]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(path)
    rows = parquet_grid(file)
    header = next(rows)
    for _ in range(file.metadata.num_rows):
        yield dict(zip(header, next(rows, ()), strict=False))


def _common_folder(files: Iterable[Path]) -> Path:
    return Path(os.path.commonpath([file.parent for file in files]))


def _list_table(table: Table, finder: Finder) -> Listing:
    rows = list(_table_rows(table, finder))
    # A row that holds an absolute path still finds its picture from the cleaned copy, so that picture is not copied.
    relative = {Path(row.hit.location) for row in rows if not row.hit.remote and row.hit.location != row.hit.file}
    files = (table.path, *filter(Path.is_file, sorted(relative)))
    root = _common_folder(files)
    return Listing(_entries(rows, root), Form(root, files, {table.path: table}))


def _list_folder(folder: Folder, finder: Finder) -> Listing:
    sidecars = [folder.sidecars(".json"), folder.sidecars(".cls", words=False)]  # each by its picture
    sidecar_files: set[Path] = set()
    for by_picture in sidecars:
        sidecar_files.update(by_picture.values())
    tables, rows = _read_tables(folder, finder, sidecar_files)

    entries = _entries(rows, folder.root)
    in_tables = {entry.hit.location for entry in entries}
    for file in folder.pictures:
        if str(file) not in in_tables:
            entries.append(Entry(folder.hit(file), file.parts[len(folder.root.parts) : -1]))
    if not entries:
        raise VisdisError(f"{folder.root} holds no pictures, and no table that names any.")

    skipped: list[Skipped] = []
    for entry in entries:
        for by_picture in sidecars:
            sidecar = by_picture.get(Path(entry.hit.location))
            if sidecar:
                _add_sidecar(entry, sidecar, sidecar_record(folder.hit(sidecar).file, read_text(sidecar), skipped))
    used = {*folder.pictures, *tables, *sidecar_files, *folder.sidecars(".txt").values()}
    skipped += [Skipped(folder.hit(file).file, "not a picture") for file in folder.files if file not in used]

    # In Hugging Face's layout, the labels in metadata.csv count for more than the folders.
    has_metadata = any(path.stem == "metadata" and "sense" in table.columns for path, table in tables.items())
    form = Form(folder.root, tuple(folder.files), tables, is_whole_folder=True)
    return Listing(entries, form, skipped, prefers_folders=not has_metadata)


def _add_sidecar(entry: Entry, file: Path, record: Mapping[str, Any]) -> None:
    cells = {}
    for name, value in record.items():
        if column_indices((name,)).keys() & {"sense", "query"}:
            cells[name] = cell_text(value)
    entry.split = entry.split or split_in(cell_text(record.get("split")))
    entry.lines.append(Line(file, SIDECAR_ROW, cells))


def _read_tables(folder: Folder, finder: Finder, sidecars: set[Path]) -> tuple[dict[Path, Table], list[_TableRow]]:
    """Return the tables in a folder that name its pictures, and all their rows."""
    pictures = set(map(str, folder.pictures))
    tables = {}
    all_rows = []
    for file in _table_files(folder, sidecars):
        try:
            table = finder.read(file)
            rows = list(_table_rows(table, finder))
        except TwoFolders:
            raise
        except VisdisError as error:
            if isinstance(error, NoHeader) or are_classes(folder.groups):  # the set can do without this file
                continue
            raise
        if not pictures or any(row.hit.location in pictures for row in rows):
            tables[file] = table
            all_rows += rows
    return tables, all_rows


def _table_files(folder: Folder, sidecars: set[Path]) -> Iterator[Path]:
    """Yield the files that may be tables: beside or above the pictures, or in a folder of their own such as meta/."""
    above_pictures: set[Path] = set()
    for parent in {file.parent for file in folder.pictures}:
        above_pictures.update((parent, *parent.parents))
    files_by_parent: dict[Path, list[Path]] = defaultdict(list)
    for file in folder.files:
        is_made_up = "submission" in file.name.lower()  # Kaggle's sample of a submission
        if file.suffix.lower() in (*TABLE_SUFFIXES, *LIST_SUFFIXES) and not is_made_up and file not in sidecars:
            files_by_parent[file.parent].append(file)
    for parent, files in files_by_parent.items():
        if len(files) <= _MAX_TABLES_PER_FOLDER and not (parent / INVENTORY).exists():
            yield from (file for file in files if may_describe(folder, file) or parent not in above_pictures)


def _table_rows(table: Table, finder: Finder) -> Iterator[_TableRow]:
    """Yield each row of a table that names a picture."""
    file_columns = {*table.columns.get("file", ()), *table.columns.get("url", ())}
    numbers, hits, records = [], [], []
    for number, cells, standard, location in finder.located(table):
        file = standard["file"] or standard["url"]
        if not could_name_file(file) and not Path(location).is_file():
            continue
        numbers.append(number)
        hits.append(Hit(file, location))
        record = {}
        for column, (heading, cell) in enumerate(zip(table.header, cells, strict=False)):
            if column not in file_columns:
                record[heading] = cell
        records.append(record)
    parent = table.path.parent.name
    table_split = split_in(table.path.stem) or splits_among([parent]).get(parent, "")
    for number, hit, (texts, split) in zip(numbers, hits, _with_splits(records), strict=True):
        yield _TableRow(hit, split or table_split, Line(table.path, number, texts, hit.file))


def _with_splits(records: Sequence[Mapping[Any, Any]]) -> Iterator[tuple[dict[str, str], str]]:
    """Yield each record as text without the column of splits, and its split."""
    texts = []
    for record in records:
        texts.append({str(heading): cell_text(cell) for heading, cell in record.items()})
    columns = {}
    for heading in dict.fromkeys(chain.from_iterable(texts)):
        columns[heading] = [record.get(heading, "") for record in texts]
    split_heading, splits = split_column(columns) or ("", [""] * len(texts))
    for record, split in zip(texts, splits, strict=True):
        record.pop(split_heading, None)
        yield record, split


def _entries(rows: Iterable[_TableRow], root: Path) -> list[Entry]:
    """Return an entry for each picture. Its rows describe it together, as captions and boxes do, unless they repeat."""
    entries = []
    entries_by_location: dict[str, list[Entry]] = defaultdict(list)
    for row in rows:
        earlier = entries_by_location[row.hit.location]
        in_same_split = (entry for entry in earlier if not entry.split or row.split in ("", entry.split))
        entry = next(in_same_split, None)
        if entry is None or _lists_again(row.line, entry):
            entry = Entry(row.hit, _folders_of(row.hit, root))
            earlier.append(entry)
            entries.append(entry)
        entry.split = entry.split or row.split
        entry.lines.append(row.line)

    # A picture keeps the name that its table gives it, if that tells it from all the others.
    one_table = len({entry.lines[0].table for entry in entries}) == 1
    names_are_distinct = len({entry.hit.file for entry in entries}) >= len(entries_by_location)
    for entry in entries:
        path = Path(entry.hit.location)
        keeps_name = one_table and names_are_distinct and entry.hit.file.endswith(path.name)
        if path.is_relative_to(root) and not keeps_name:
            entry.hit = replace(entry.hit, file=shown(path.relative_to(root).as_posix()))
    return entries


def _lists_again(line: Line, entry: Entry) -> bool:
    """Return whether a row only repeats a picture that its table has listed, and adds no caption or box."""
    is_caption = "caption" in column_indices(tuple(line.cells))
    return line.table == entry.lines[0].table and len(line.cells) < 2 and not is_caption


def _folders_of(hit: Hit, root: Path) -> Folders:
    if hit.remote:
        return ()
    path = Path(hit.location)
    if path.is_relative_to(root):
        path = path.relative_to(root)
    return path.parts[:-1]
