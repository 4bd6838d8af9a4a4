"""Tells apart the ways in which tools save pictures, and reads each into one list."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Generic, TypeVar

from visdis.errors import VisdisError
from visdis.sources.base import SourceOptions
from visdis.sources.files.allowed_paths import AllowedPaths
from visdis.sources.files.archive import is_archive, unpack
from visdis.sources.files.finder import Finder
from visdis.sources.files.folders import Folder, are_queries, best_labels, groups_of, is_split
from visdis.sources.files.grids import read_text
from visdis.sources.files.ranked import RankedHit, listed
from visdis.sources.files.rows import captioned_hits, described, ranked_results
from visdis.sources.files.shards import Shards, is_shard, is_tar, sidecar_record
from visdis.sources.files.tables import LIST_SUFFIXES, TABLE_SUFFIXES, NoHeader, standard_row
from visdis.types import Skipped

T = TypeVar("T")

INVENTORY = ".visdis-export.json"  # marks an export, whose tables describe where its pictures came from


@dataclass(frozen=True)
class Collection:
    """A source's pictures, each with whatever is known of its query, captions and class."""

    hits: Iterable[RankedHit]  # read on first use
    origin: str  # folders, table, shards or the like
    layout: str = ""  # one of LAYOUTS, where the files leave no doubt
    skipped: Callable[[], Iterable[Skipped]] = tuple
    root: Path = Path()  # the folder that an archive was unpacked to
    records: Sequence[Mapping[Any, Any]] = ()  # all the columns of each hit, for pictures in memory


def read_collection(path: Path, allowed: AllowedPaths, options: SourceOptions) -> Collection:
    if path.is_dir():
        return _in_folder(path, allowed, options)
    if is_shard(path):
        return _in_shards({path: path.name}, (), options)
    if is_archive(path):
        folder = unpack(path, options.unpack_to, options.most_unpacked)
        return replace(_in_folder(folder, AllowedPaths((folder,)), options, str(path)), root=folder)
    if path.suffix.lower() not in (*TABLE_SUFFIXES, *LIST_SUFFIXES):
        kinds = ", ".join(TABLE_SUFFIXES)
        raise VisdisError(f"{path} is not a source. Give a folder, a .zip, a .tar, a pack or a table ({kinds}).")
    return _in_tables([path], Finder(path.parent, allowed))


def find_tables(folder: Folder, columns: set[str], ignored: Iterable[Path] = ()) -> list[Path]:
    """The folder's table of pictures that has any of `columns`, or one for each split."""
    found, faults, ignored = {}, [], set(ignored)
    finder = Finder(folder.root, folder.allowed, folder.pictures)
    for file in (
        file
        for file in folder.files
        if file.suffix.lower() in TABLE_SUFFIXES and file not in ignored and may_describe(folder, file)
    ):
        try:
            if (own := frozenset(finder.read(file).columns)) & columns:
                found[file] = own
        except NoHeader:
            continue
        except VisdisError as fault:
            faults.append(fault)
    if faults and not found:  # the damaged file may be the table that was meant
        raise faults[0]
    splits = all(is_split(file.parent.name) or is_split(file.stem.rpartition("_")[2]) for file in found)
    if len(found) > 1 and not (splits and len(set(found.values())) == 1):
        names = listed([folder.hit(file).file for file in found])
        raise VisdisError(f"The folder holds several tables of pictures: {names}. Give the path of one.")
    return list(found)


def shards_in(folder: Folder) -> list[Path]:
    shards = [file for file in folder.files if is_tar(file) or (file.suffix == ".parquet" and is_shard(file))]
    return shards if len(shards) >= len(folder.pictures) else []  # one picture beside them is a card's illustration


def _in_folder(root: Path, allowed: AllowedPaths, options: SourceOptions, name: str = "") -> Collection:
    folder, forced = Folder(root, allowed), options.layout == "queries"

    def unused(used: Iterable[Path]) -> list[Skipped]:
        taken, pictures = set(used), set(folder.pictures)
        return [
            Skipped(folder.hit(file).file, "named by no table or shard" if file in pictures else "not a picture")
            for file in folder.files
            if file not in taken
        ]

    if shards := shards_in(folder):
        return _in_shards({file: folder.hit(file).file for file in shards}, unused(shards), options)
    texts, records = folder.sidecars(".txt"), folder.sidecars(".json")
    if not (texts or (root / INVENTORY).exists()) and options.layout != "pictures":
        # Labels are for evaluation, unless they are asked for, or are Hugging Face's in the place of folders.
        asked = forced and not are_queries(folder.groups)
        logs = (file for file in folder.files if not (asked or file.stem == "metadata"))
        tables = find_tables(folder, {"query", "caption"}, records.values())
        if tables := tables or find_tables(folder, {"sense"}, chain(records.values(), logs)):
            found = _in_tables(tables, Finder(root, allowed, folder.pictures))
            if forced and not asked:
                found = replace(found, hits=Once(_with_groups(found.hits, folder)))
            return replace(found, skipped=lambda: unused([*tables, *(Path(each.hit.location) for each in found.hits)]))
    if not folder.pictures:
        raise VisdisError(f"{name or root} holds no pictures, and no table of pictures with queries or captions.")

    def with_sidecars(picture: Path) -> RankedHit:
        if not (files := [each[picture] for each in (records, texts) if picture in each]):
            return RankedHit("", "", folder.hit(picture))
        said = (sidecar_record(folder.hit(file).file, read_text(file), unread) for file in files)
        row = standard_row({key: value for record in said for key, value in record.items()})
        return RankedHit("", row["query"], described(folder.hit(picture), row), row["sense"])

    def read() -> Iterator[RankedHit]:
        yield from _labelled(list(map(with_sidecars, folder.pictures)), folder.groups, forced=forced)

    used, unread = [*folder.pictures, *texts.values(), *records.values()], list[Skipped]()
    return Collection(Once(read()), "folders", skipped=lambda: (*unused(used), *unread))


def _labelled(hits: Sequence[RankedHit], groups: Sequence[str], *, forced: bool) -> list[RankedHit]:
    labels = best_labels(groups, [each.label for each in hits], forced=forced)
    return [
        each if label == each.label else each._replace(label=label) for each, label in zip(hits, labels, strict=True)
    ]


def _with_groups(hits: Iterable[RankedHit], folder: Folder) -> Iterator[RankedHit]:
    groups = dict(zip(map(str, folder.pictures), folder.groups, strict=True))
    yield from (each._replace(label=each.label or groups.get(each.hit.location, "")) for each in hits)


def _in_shards(files: dict[Path, str], others: Sequence[Skipped], options: SourceOptions) -> Collection:
    shards = Shards()
    for path, name in files.items():
        shards.add(path, name)
    if not shards.hits:
        raise VisdisError(f"{next(iter(files))} holds no pictures.")
    groups = groups_of(shards.folders, len(os.path.commonprefix(shards.folders)))  # noqa: RUF071 (of tuples)
    hits = _labelled(shards.hits, groups, forced=options.layout == "queries")
    skipped = (*others, *shards.skipped)
    return Collection(hits, "shards", skipped=lambda: skipped)


def _in_tables(paths: Sequence[Path], finder: Finder) -> Collection:
    tables = list(map(finder.read, paths))
    columns = tables[0].columns
    ranked = "query" in columns or ("keyword" in columns and "caption" not in columns)

    def read() -> Iterator[RankedHit]:
        for table in tables:
            # Each split's table may name a 1.jpg of its own.
            folder = table.path.parent.relative_to(finder.root).as_posix() if len(paths) > 1 else "."
            for each in (ranked_results if ranked else captioned_hits)(table, finder):
                yield each if folder == "." else each._replace(hit=replace(each.hit, file=f"{folder}/{each.hit.file}"))

    bare = not ranked and "caption" not in columns and paths[0].stem != "metadata"
    return Collection(Once(read()), "table", "queries" if ranked else "pictures" if bare else "")


def may_describe(folder: Folder, file: Path) -> bool:
    """A table beside or above the pictures or a split, or COCO's captions. One in a query's folder is a log."""
    if file.parent.name == "annotations":
        return file.name.startswith("captions")
    above = file.parent.parent if is_split(file.parent.name) else file.parent
    return not folder.pictures or folder.top.is_relative_to(above) or folder.top.is_relative_to(file.parent)


class Once(Generic[T]):
    """Reads on first use and gives the same items, or the same fault, ever after."""

    def __init__(self, items: Iterator[T]) -> None:
        self._unread = items
        self._outcome: list[T] | VisdisError | None = None
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[T]:
        with self._lock:
            if self._outcome is None:
                try:
                    self._outcome = list(self._unread)
                except VisdisError as error:
                    self._outcome = error
        if isinstance(self._outcome, VisdisError):
            raise self._outcome
        return iter(self._outcome)
