"""Reads a labelled set: its pictures, and the class and the split of each."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from visdis.auditing.columns import FOLDERS, Classes, are_classes, find_classes, one_spelling
from visdis.auditing.findings import Form, Row, count_classes
from visdis.auditing.listing import Entry, list_set
from visdis.errors import VisdisError
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.files.folders import Folders, group_depths, shown, splits_among
from visdis.sources.files.shards import shard_of
from visdis.types import Skipped


@dataclass(frozen=True)
class LabelledSet:
    """A set as it was read, with no findings yet."""

    source: str
    rows: tuple[Row, ...]
    skipped: tuple[Skipped, ...] = ()
    form: Form | None = None
    origin: str = ""  # of its classes, in words
    warnings: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        """How it was read, as in "2 classes from the folders". The findings count the files, with the unreadable."""
        labels = {row.label for row in self.rows} - {""}
        splits = {row.split for row in self.rows} - {""}
        summary = count_classes(len(labels))
        if self.origin:
            summary += f" from {self.origin}"
        if splits:
            summary += f", and the splits {', '.join(sorted(splits))}"
        return summary


def read_set(
    source: PictureSource, options: SourceOptions, labels: Sequence[str] | None, classes_from: str, picture_folder: str
) -> LabelledSet:
    """Read a set in any layout.

    `labels` replace its own classes. Where the set is ambiguous, `classes_from` names the column that holds the
    classes, and `picture_folder` the folder that holds a table's pictures.
    """
    listing = list_set(source, options, picture_folder)
    entries = listing.entries
    if labels is not None and len(labels) != len(entries):
        raise VisdisError(f"There are {len(entries):,} pictures but {len(labels):,} labels. Give one for each.")
    described = [entry for entry in entries if entry.lines] or entries

    # The classes.
    depths = _class_folder_depths(entries)
    folder_names = {folders: shown(folders[depth]) for folders, depth in depths.items()}
    columns, conflicts = _columns(entries)
    if labels is None:
        described_folders = [folder_names.get(entry.folders, "") for entry in described]
        classes = find_classes(
            columns,
            folders=[folder_names.get(entry.folders, "") for entry in entries],
            files=[entry.hit.file for entry in entries],
            chosen=classes_from,
            folders_first=listing.prefers_folders and are_classes(described_folders),
        )
    else:
        classes = Classes(labels)
    in_folders = FOLDERS in classes.stated_in
    parents: Sequence[object] = range(len(entries))  # a table's spellings of one name are always one class
    if in_folders:
        parents = [entry.folders[: depths.get(entry.folders, 0)] for entry in entries]
    spellings, warnings = one_spelling(classes.labels, parents)
    ambiguous = [entries[index].hit.file for index, headings in conflicts.items() if headings & set(classes.stated_in)]
    if ambiguous:
        warnings.append(f"With more than one class, and so with none: {len(ambiguous):,}, such as {ambiguous[0]}.")

    # The splits, and a row for each picture that is part of the set.
    paths = {entry.folders for entry in entries}
    splits = splits_among(chain.from_iterable(paths))
    all_belong = in_folders or len(described) == len(entries)
    rows = []
    skipped = list(listing.skipped)
    for entry, label in zip(entries, spellings, strict=True):
        depth = depths.get(entry.folders) if in_folders else None
        split = entry.split or _split_by_folder(entry.folders, label, depth, splits)
        if all_belong or label or split or entry.lines:
            rows.append(Row(entry.hit, label, split=split, lines=tuple(entry.lines), depth=depth))
        else:
            skipped.append(Skipped(entry.hit.file, "named by no table"))
    form = replace(listing.form, stated_in=classes.stated_in) if listing.form else None
    return LabelledSet(source.name, tuple(rows), tuple(skipped), form, classes.origin, (*classes.warnings, *warnings))


def _class_folder_depths(entries: Sequence[Entry]) -> Mapping[Folders, int]:
    """Return, for each path of folders, which of them could be a class's. The folders in a shard are none."""
    if shard_of(entries[0].hit.location):
        return {}
    paths = [entry.folders for entry in entries]
    shared_folders = len(os.path.commonprefix(paths))  # noqa: RUF071 (of tuples)
    return group_depths(paths, shared_folders)


def _split_by_folder(folders: Folders, label: str, class_depth: int | None, splits: Mapping[str, str]) -> str:
    """Return the split that one of a picture's folders names, or "". The folder of the class "train" is no split."""
    for depth, name in enumerate(folders):
        is_class_folder = depth == class_depth or (name == label and depth == len(folders) - 1)
        if not is_class_folder and splits.get(name):
            return splits[name]
    return ""


def _columns(entries: Sequence[Entry]) -> tuple[dict[str, list[str]], dict[int, set[str]]]:
    """Return each column's value for each entry, and by entry the columns that are empty because its rows differ."""
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * len(entries))
    conflicts: dict[int, set[str]] = defaultdict(set)
    for index, entry in enumerate(entries):
        for line in entry.lines:
            for heading, text in line.cells.items():
                if not text:
                    continue
                holds_several = "\n" in text
                if holds_several or columns[heading][index] not in ("", text):
                    conflicts[index].add(heading)
                has_conflict = heading in conflicts.get(index, ())
                columns[heading][index] = "" if has_conflict else text
    return dict(columns), conflicts
