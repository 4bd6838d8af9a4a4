"""Detects how a set of pictures is laid out (folders, tables, shards or an archive), and reads it into one list."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from visdis.errors import VisdisError
from visdis.sources.base import SourceOptions
from visdis.sources.files.allowed_paths import AllowedPaths
from visdis.sources.files.archive import is_archive, unpack
from visdis.sources.files.finder import Finder
from visdis.sources.files.folders import Folder, are_queries, best_labels, groups_of, is_split
from visdis.sources.files.grids import read_text
from visdis.sources.files.ranked import RankedHit, listed
from visdis.sources.files.rows import captioned_hits, ranked_results, with_metadata
from visdis.sources.files.shards import Shards, is_shard, is_tar, sidecar_record
from visdis.sources.files.tables import LIST_SUFFIXES, TABLE_SUFFIXES, NoHeader, standard_row
from visdis.sources.files.tags import Tags
from visdis.types import Skipped

INVENTORY = ".visdis-export.json"  # marks an export, whose tables describe where its pictures came from


@dataclass(frozen=True)
class Collection:
    """A source's pictures, each with whatever is known of its query, captions and class."""

    hits: Iterable[RankedHit]  # read on first use
    origin: str  # "folders", "table", "shards" or "columns"
    layout: str = ""  # one of LAYOUTS, where the files leave no doubt
    skipped: Callable[[], Iterable[Skipped]] = tuple  # returns the files that were not used, each with the reason
    root: Path = Path()  # the folder that an archive was unpacked to
    records: Sequence[Mapping[Any, Any]] = ()  # all the columns of each hit, for pictures in memory


def read_collection(path: Path, allowed: AllowedPaths, options: SourceOptions) -> Collection:
    """Return the pictures of a folder, a shard, an archive or a table."""
    if path.is_dir():
        return _from_folder(path, allowed, options)
    if is_shard(path):
        return _from_shards({path: path.name}, (), options)
    if is_archive(path):
        root = unpack(path, options.unpack_to, options.max_unpacked_bytes)
        collection = _from_folder(root, AllowedPaths((root,)), options, name=str(path))
        return replace(collection, root=root)
    if path.suffix.lower() not in (*TABLE_SUFFIXES, *LIST_SUFFIXES):
        kinds = ", ".join(TABLE_SUFFIXES)
        raise VisdisError(f"{path} is not a source. Give a folder, a .zip, a .tar, a pack or a table ({kinds}).")
    return _from_tables([path], Finder(path.parent, allowed))


def find_tables(folder: Folder, columns: set[str], ignored: Iterable[Path] = ()) -> list[Path]:
    """Return the folder's one table of pictures that has any of `columns`, or one such table for each split."""
    ignored = set(ignored)
    finder = Finder(folder.root, folder.allowed, folder.pictures)
    columns_by_table = {}
    errors = []
    for file in folder.files:
        if file.suffix.lower() not in TABLE_SUFFIXES or file in ignored or not may_describe(folder, file):
            continue
        try:
            table_columns = frozenset(finder.read(file).columns)
        except NoHeader:
            continue
        except VisdisError as error:
            errors.append(error)
            continue
        if table_columns & columns:
            columns_by_table[file] = table_columns

    tables = list(columns_by_table)
    if errors and not tables:  # the damaged file may be the table that was meant
        raise errors[0]
    have_same_columns = len(set(columns_by_table.values())) == 1
    are_splits = have_same_columns and all(map(_is_table_of_split, tables))
    if len(tables) > 1 and not are_splits:
        names = listed([folder.hit(file).file for file in tables])
        raise VisdisError(f"The folder holds several tables of pictures: {names}. Give the path of one.")
    return tables


def _is_table_of_split(file: Path) -> bool:
    """Return whether the path names a split, as train/metadata.csv and captions_val.json do."""
    last_word = file.stem.rpartition("_")[2]
    return is_split(file.parent.name) or is_split(last_word)


def may_describe(folder: Folder, file: Path) -> bool:
    """Return whether a table lies where one that describes the folder's pictures would.

    That is beside or above the pictures or a split, or among COCO's captions. A table in a query's folder is a
    crawler's log.
    """
    if file.parent.name == "annotations":
        return file.name.startswith("captions")
    if not folder.pictures or folder.top.is_relative_to(file.parent):
        return True
    return is_split(file.parent.name) and folder.top.is_relative_to(file.parent.parent)


def shards_in(folder: Folder) -> list[Path]:
    """Return the folder's shards, unless it has more loose pictures. A few of those only illustrate a data set."""
    shards = [file for file in folder.files if is_tar(file) or (file.suffix == ".parquet" and is_shard(file))]
    if len(shards) < len(folder.pictures):
        return []
    return shards


def _from_folder(root: Path, allowed: AllowedPaths, options: SourceOptions, name: str = "") -> Collection:
    """Read a folder by its shards, or else by its tables, or else by its subfolders and sidecar files."""
    folder = Folder(root, allowed)
    shards = shards_in(folder)
    if shards:
        names = {file: folder.hit(file).file for file in shards}
        return _from_shards(names, _unused_files(folder, shards), options)

    queries_forced = options.layout == "queries"
    has_text_sidecars = bool(folder.sidecars(".txt"))
    json_sidecars = folder.sidecars(".json")
    is_export = (root / INVENTORY).exists()
    if not has_text_sidecars and not is_export and options.layout != "pictures":
        collection = _from_tables_in(folder, list(json_sidecars.values()), queries_forced=queries_forced)
        if collection:
            return collection
    if not folder.pictures:
        raise VisdisError(f"{name or root} holds no pictures, and no table of pictures with queries or captions.")
    return _from_subfolders(folder, json_sidecars, queries_forced=queries_forced)


def _from_tables_in(folder: Folder, sidecars: list[Path], *, queries_forced: bool) -> Collection | None:
    """Read a folder by its tables, or return None if it has no table of queries, captions or usable labels."""
    labels_are_queries = queries_forced and not are_queries(folder.groups)
    tables = find_tables(folder, {"query", "caption"}, ignored=sidecars)
    if not tables:
        # Labels are kept for evaluation, unless the user asks for them or they are Hugging Face's metadata file.
        ignored = list(sidecars)
        if not labels_are_queries:
            ignored += [file for file in folder.files if file.stem != "metadata"]
        tables = find_tables(folder, {"sense"}, ignored)
    if not tables:
        return None

    collection = _from_tables(tables, Finder(folder.root, folder.allowed, folder.pictures))
    hits = collection.hits
    if queries_forced and not labels_are_queries:
        hits = _LazyHits(_with_folder_labels(hits, folder))

    def skipped() -> list[Skipped]:
        pictures = [Path(result.hit.location) for result in hits]
        return _unused_files(folder, [*tables, *pictures])

    return replace(collection, hits=hits, skipped=skipped)


def _from_subfolders(folder: Folder, json_sidecars: dict[Path, Path], *, queries_forced: bool) -> Collection:
    """Read a folder by the names of its subfolders, by each picture's JSON file and by its tags."""
    unreadable: list[Skipped] = []
    tags = Tags(folder)

    def read_picture(picture: Path) -> RankedHit:
        captions = tags.of(picture)
        file = json_sidecars.get(picture)
        if file is None:
            return RankedHit("", "", folder.hit(picture, "\n".join(captions)))
        row = standard_row(sidecar_record(folder.hit(file).file, read_text(file), unreadable))
        row["caption"] = "\n".join(dict.fromkeys(filter(None, [*captions, row["caption"]])))
        return RankedHit("", row["query"], with_metadata(folder.hit(picture), row), row["sense"])

    def read() -> Iterator[RankedHit]:
        hits = list(map(read_picture, folder.pictures))
        yield from _with_best_labels(hits, folder.groups, forced=queries_forced)

    def skipped() -> list[Skipped]:
        used = [*folder.pictures, *json_sidecars.values()]
        for files in tags.files.values():
            used += files
        return _unused_files(folder, used) + unreadable

    return Collection(_LazyHits(read()), "folders", skipped=skipped)


def _unused_files(folder: Folder, used: Iterable[Path]) -> list[Skipped]:
    """Return the folder's other files, each with the reason why it was not used."""
    used = set(used)
    pictures = set(folder.pictures)
    skipped = []
    for file in folder.files:
        if file not in used:
            reason = "named by no table or shard" if file in pictures else "not a picture"
            skipped.append(Skipped(folder.hit(file).file, reason))
    return skipped


def _with_best_labels(hits: Sequence[RankedHit], groups: Sequence[str], *, forced: bool) -> list[RankedHit]:
    """Return the hits with the labels that `best_labels` chooses."""
    labels = best_labels(groups, [result.label for result in hits], forced=forced)
    labelled = []
    for result, label in zip(hits, labels, strict=True):
        if label != result.label:  # copying all of a million hits would double their memory
            result = result._replace(label=label)
        labelled.append(result)
    return labelled


def _with_folder_labels(hits: Iterable[RankedHit], folder: Folder) -> Iterator[RankedHit]:
    """Yield the hits, with the name of its group folder as the label of each that has none."""
    groups = dict(zip(map(str, folder.pictures), folder.groups, strict=True))
    for result in hits:
        yield result._replace(label=result.label or groups.get(result.hit.location, ""))


def _from_shards(names: dict[Path, str], other_files: Sequence[Skipped], options: SourceOptions) -> Collection:
    """Read shards, each of which is given with the name that its pictures' names start with."""
    shards = Shards()
    for path, name in names.items():
        shards.add(path, name)
    if not shards.hits:
        raise VisdisError(f"{next(iter(names))} holds no pictures.")
    shared_folders = os.path.commonprefix(shards.folders)  # noqa: RUF071 (of tuples)
    groups = groups_of(shards.folders, len(shared_folders))
    hits = _with_best_labels(shards.hits, groups, forced=options.layout == "queries")
    skipped = (*other_files, *shards.skipped)
    return Collection(hits, "shards", skipped=lambda: skipped)


def _from_tables(paths: Sequence[Path], finder: Finder) -> Collection:
    """Read one table, or one for each split. They hold search results, captions, or only a list of pictures."""
    tables = list(map(finder.read, paths))
    columns = tables[0].columns
    holds_searches = "query" in columns or ("keyword" in columns and "caption" not in columns)
    read_hits = ranked_results if holds_searches else captioned_hits

    def read() -> Iterator[RankedHit]:
        for table in tables:
            # Each split's table may name a 1.jpg of its own, so the names get the table's folder.
            needs_prefix = len(tables) > 1 and table.path.parent != finder.root
            prefix = table.path.parent.relative_to(finder.root).as_posix()
            for result in read_hits(table, finder):
                if needs_prefix:
                    result = result._replace(hit=replace(result.hit, file=f"{prefix}/{result.hit.file}"))
                yield result

    if holds_searches:
        layout = "queries"
    elif "caption" in columns or paths[0].stem == "metadata":
        layout = ""
    else:
        layout = "pictures"
    return Collection(_LazyHits(read()), "table", layout)


class _LazyHits:
    """Reads its hits on first use, and gives the same hits or raises the same error on every later use."""

    def __init__(self, hits: Iterator[RankedHit]) -> None:
        self._unread = hits
        # `functools` would forget an error, and a second try would find the generator empty.
        self._outcome: list[RankedHit] | VisdisError | None = None
        self._lock = threading.Lock()  # only one thread at a time may advance a generator

    def __iter__(self) -> Iterator[RankedHit]:
        with self._lock:
            if self._outcome is None:
                try:
                    self._outcome = list(self._unread)
                except VisdisError as error:
                    self._outcome = error
        if isinstance(self._outcome, VisdisError):
            raise self._outcome
        return iter(self._outcome)
