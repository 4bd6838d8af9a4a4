"""Finds which of a set's columns, folders or file names hold its splits and its classes, by what is in them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from visdis.errors import VisdisError
from visdis.sources.files.folders import are_queries, as_words, split_in, splits_among
from visdis.sources.files.ranked import listed, plain
from visdis.sources.files.tables import column_indices

# A reading is one way to give each picture a class. Most are a column, and these three are not.
FOLDERS = "folders"
NAMES = "names"
_ONE_HOT = "marks"  # a column of 0 and 1 for each class

_YES = re.compile(r"1([.,]0*)?(e\+0+)?|true|yes", re.IGNORECASE)
_NO = re.compile(r"0([.,]0*)?(e\+0+)?|false|no|", re.IGNORECASE)
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")
_CLASS_AND_NUMBER = re.compile(r"([^\W\d_]\D*?)[\W_]*\d+\W*\.\w+")  # as in cat.12.jpg
_MAX_SPLIT_NAMES = 9
# The distinct values of a column of classes, as a share of its cells. The looser limit is a fallback.
_MAX_DISTINCT_SHARE = 0.5
_MAX_DISTINCT_SHARE_IF_NO_OTHER = 0.9
_MAX_CLASSES_IN_SMALL_TABLE = 10  # whose only free column may hold each class just once

Values = Sequence[str]  # one for each picture, which is empty where it has none
Columns = Mapping[str, Values]


class TwoReadings(VisdisError):
    """Any of `choices` could hold the classes."""

    def __init__(self, message: str, choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.choices = tuple(choices)


@dataclass(frozen=True)
class Classes:
    """Each picture's class, and where it was read."""

    labels: Values
    origin: str = ""  # in words
    stated_in: tuple[str, ...] = ()  # each column, or FOLDERS or NAMES, that says the same
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Readings:
    """The ways in which a set's classes can be read, by how surely they are meant."""

    values: Columns
    headed: list[str]  # the columns whose headings say that they hold classes
    sure: list[str]  # those, the one-hot columns, and folders that look like classes
    unexplained: list[str]  # the columns whose headings say nothing else
    likely: list[str]  # those of them that have few distinct values
    paths: list[str]  # the folders and the file names
    one_hot_columns: list[str]

    def is_varied(self, name: str) -> bool:
        return len(set(self.values[name]) - {""}) > 1

    def count_labelled(self, name: str) -> int:
        return sum(map(bool, self.values[name]))

    def in_words(self, name: str) -> str:
        if name == _ONE_HOT:
            return f"the columns {listed(self.one_hot_columns)}"
        return {FOLDERS: "the folders", NAMES: "the files' names"}.get(name, f'the column "{name}"')


def class_key(label: str) -> str:
    """Return a key that is equal for the spellings of one name."""
    label = re.sub(r"^(-?\d+)\.0+$", r"\1", label.replace("\N{MINUS SIGN}", "-"))
    return plain(as_words(label)) if len(label) > 1 else label  # "A" and "a" are two letters


def split_column(columns: Columns) -> tuple[str, Values] | None:
    """Return the heading of the column that holds the splits, and each row's split.

    It is headed "split", or its values are names of splits, or it has yes and no under a heading such as "is_valid".
    """
    for heading, values in columns.items():
        distinct = set(values) - {""}
        splits = splits_among(distinct)
        for value in list(distinct)[:_MAX_SPLIT_NAMES]:
            if split_in(value):
                splits[value] = split_in(value)
        only_splits = bool(distinct) and all(splits.get(value) for value in distinct)
        one_name_each = len(distinct) <= len(set(splits.values())) + 1
        holds_splits = only_splits and one_name_each and _heading_kind(heading) != "sense"
        if holds_splits or heading.lower() in ("split", "partition"):
            return heading, [splits.get(value, value) for value in values]
        if _flags_a_split(heading, values):
            return heading, _splits_by_flag(split_in(heading), values)
    return None


def _flags_a_split(heading: str, values: Values) -> bool:
    """Return whether a column has yes and no under a heading such as "is_valid". A bare "train" may be a class."""
    split = split_in(heading)
    return bool(split) and heading.lower() not in (split, "train") and _is_yes_or_no(values)


def _splits_by_flag(flagged_split: str, flags: Values) -> Values:
    """Return that split for each yes, and the other split for each no."""
    other_split = "test" if flagged_split == "train" else "train"
    return [flagged_split if _YES.fullmatch(flag) else other_split for flag in flags]


def find_classes(columns: Columns, folders: Values, files: Values, *, chosen: str, folders_first: bool) -> Classes:
    """Return the classes by the reading that the user chose, or else by the surest. Raise TwoReadings if in doubt."""
    readings = _readings(columns, folders, files, folders_first=folders_first)
    plausible = [*readings.sure, *readings.likely, *readings.paths]
    if chosen and chosen not in readings.values:
        offered = listed([*readings.sure, *readings.unexplained, *readings.paths])
        raise TwoReadings(f'There are no classes in "{chosen}". Choose from {offered}.', plausible)
    by_preference = [*filter(readings.is_varied, plausible), *readings.sure, *readings.paths]
    if not chosen and not by_preference:
        return Classes([""] * len(files))
    best = chosen or by_preference[0]
    agreeing = _agreeing_readings(readings, best)

    warnings: tuple[str, ...] = ()
    if not chosen:
        warnings = _check_rivals(readings, best, agreeing)
        best = _in_words_if_possible(readings, best, agreeing)
    stated_in = []
    for name in agreeing:
        stated_in += readings.one_hot_columns if name == _ONE_HOT else [name]
    classes = Classes(readings.values[best], readings.in_words(best), tuple(stated_in), warnings)
    if best != FOLDERS:
        return classes
    return _completed_by_column(classes, {name: columns[name] for name in (*readings.headed, *readings.unexplained)})


def _readings(columns: Columns, folders: Values, files: Values, *, folders_first: bool) -> _Readings:
    """Return every reading that labels some picture, sorted into the groups of `_Readings`."""
    one_hot_columns = [name for name, values in columns.items() if _is_yes_or_no(values)]
    values = {
        FOLDERS: folders,
        NAMES: _classes_in_names(files),
        _ONE_HOT: _one_hot(columns, one_hot_columns),
        **columns,
    }
    values = {name: labels for name, labels in values.items() if any(labels)}

    headed = [*_headed(columns, "sense"), *_headed(columns, "query")]
    sure = [FOLDERS, *headed, _ONE_HOT] if folders_first else [*headed, _ONE_HOT]
    sure = [name for name in sure if name in values]

    unexplained = []
    for name in columns:
        if name in values and name not in sure and _heading_kind(name) in ("", "caption", "keyword"):
            unexplained.append(name)
    without_index = [name for name in unexplained if not _counts_rows(name, columns[name])]
    unexplained = without_index or unexplained

    taken_as_one_hot = one_hot_columns if _ONE_HOT in sure else []
    unused = [name for name in unexplained if name not in taken_as_one_hot]
    likely = [name for name in unused if _has_few_values(values[name], _MAX_DISTINCT_SHARE)]
    if not likely:
        always_few = _MAX_CLASSES_IN_SMALL_TABLE if len(unexplained) == 1 else 0
        likely = [name for name in unused if _has_few_values(values[name], _MAX_DISTINCT_SHARE_IF_NO_OTHER, always_few)]

    paths = [name for name in (FOLDERS, NAMES) if name in values]
    return _Readings(values, headed, sure, unexplained, likely, paths, one_hot_columns)


def _agreeing_readings(readings: _Readings, best: str) -> list[str]:
    """Return the best reading and those that part the pictures as it does."""
    labels = readings.values[best]
    classes_recur = len(set(labels)) < len(labels)  # if they do not, any column of ids agrees
    columns = readings.unexplained if classes_recur else readings.likely
    names = dict.fromkeys((best, *readings.sure, *columns, *readings.paths))
    return [name for name in names if _agree(labels, readings.values[name])]


def _check_rivals(readings: _Readings, best: str, agreeing: Sequence[str]) -> tuple[str, ...]:
    """Raise TwoReadings if another column is as likely as the best. Return a warning if a weaker reading differs."""
    as_likely = [name for name in readings.likely if name not in agreeing]
    if best in readings.likely and as_likely:
        choices = [best, *as_likely]
        raise TwoReadings(
            f"The classes could be in any of the columns {listed(choices)}. {_how_to_choose(best)}", choices
        )
    rivals = list(readings.sure)
    if best == FOLDERS:
        rivals += readings.likely[:1]
    for name in rivals:
        if readings.is_varied(name) and name not in agreeing:
            taken, other = readings.in_words(best), readings.in_words(name)
            return (f"The classes were taken from {taken}, but {other} gives others. {_how_to_choose(name)}",)
    return ()


def _in_words_if_possible(readings: _Readings, best: str, agreeing: Sequence[str]) -> str:
    """Return the first agreeing reading that has names and not just numbers, and that labels as many pictures."""
    for name in agreeing:
        is_complete = readings.count_labelled(name) >= readings.count_labelled(best)
        has_letters = any(map(str.isalpha, "".join(set(readings.values[name]))))
        if name != NAMES and is_complete and has_letters:
            return name
    return best


def _completed_by_column(by_folders: Classes, columns: Columns) -> Classes:
    """Add the classes of a flat split such as val/, if just one column gives its pictures the folders' names."""
    known = set(by_folders.labels)
    fitting = []
    for name, values in columns.items():
        pairs = {(label, value) for label, value in zip(by_folders.labels, values, strict=True) if value}
        agrees = all(value in known and label in ("", value) for label, value in pairs)
        adds_labels = any(not label for label, _ in pairs)
        if agrees and adds_labels:
            fitting.append(name)
    if len(fitting) != 1:
        return by_folders
    name = fitting[0]
    return replace(
        by_folders,
        labels=[label or value for label, value in zip(by_folders.labels, columns[name], strict=True)],
        origin=f'{by_folders.origin} and the column "{name}"',
        stated_in=(*by_folders.stated_in, name),
    )


def are_classes(folders: Iterable[str]) -> bool:
    """Return whether folders are named as classes are: "cat" and "dog", but not "part_1" and "part_2"."""
    names = list(map(as_words, folders))
    without_numbers = {re.sub(r"\d+$", "", name) for name in set(names) if name}
    return are_queries(names) and len(without_numbers) > 1


def one_spelling(labels: Values, parents: Sequence[object]) -> tuple[list[str], list[str]]:
    """Return each label in its class's commonest spelling, and a warning if any changed.

    `parents` holds the folder above each picture's class. Two folders with one parent are never one class.
    """
    siblings = Counter((parent, class_key(label)) for parent, label in set(zip(parents, labels, strict=True)))
    kept_apart = {key for (_, key), count in siblings.items() if count > 1}
    commonest_by_key: dict[str, str] = {}
    spellings = {}
    for label, _ in Counter(labels).most_common():
        key = class_key(label)
        spellings[label] = label if key in kept_apart else commonest_by_key.setdefault(key, label)
    changed = [f'"{label}" as "{spelling}"' for label, spelling in spellings.items() if label != spelling]
    warnings = [f"Read {listed(changed)}."] if changed else []
    return [spellings[label] for label in labels], warnings


def _heading_kind(heading: str) -> str:
    """Return the standard column that a heading names, such as "sense" for "label", or else ""."""
    return next(iter(column_indices((heading,))), "")


def _headed(columns: Columns, kind: str) -> list[str]:
    """Return the headings of one kind, the best first."""
    header = tuple(columns)
    best = [header[index] for index in column_indices(header).get(kind, ())]
    others = [name for name in header if _heading_kind(name) == kind and name not in best]
    return best + others


def _is_yes_or_no(values: Values) -> bool:
    return any(values) and all(_YES.fullmatch(value) or _NO.fullmatch(value) for value in set(values))


def _one_hot(columns: Columns, headings: Sequence[str]) -> Values:
    """Return the heading under which each picture has its only 1, or nothing unless most pictures have just one."""
    if len(headings) < 2:
        return ()
    labels = []
    filled_rows = 0
    for row in zip(*(columns[heading] for heading in headings), strict=True):
        marked = [heading for heading, cell in zip(headings, row, strict=True) if _YES.fullmatch(cell)]
        labels.append(marked[0] if len(marked) == 1 else "")
        filled_rows += any(row)
    return labels if sum(map(bool, labels)) > filled_rows / 2 else ()


def _counts_rows(heading: str, values: Values) -> bool:
    """Return whether a column is the index that pandas writes."""
    filled = list(filter(None, values))
    return heading in ("column 1", "Unnamed: 0", "index") and len(set(filled)) == len(filled)


def _has_few_values(values: Values, max_share: float, always_few: int = 0) -> bool:
    """Return whether a column holds no measurements, and its distinct values are at most a share of its cells."""
    filled = list(filter(None, values))
    distinct = set(filled)
    if any(map(_FRACTION.fullmatch, distinct)):
        return False
    return 1 < len(distinct) <= max(max_share * len(filled), always_few)


def _classes_in_names(files: Values) -> Values:
    """Return the class in each name such as "great_pyrenees_7.jpg". A camera's "IMG_0012.jpg" has none."""
    labels = []
    for file in files:
        match = _CLASS_AND_NUMBER.fullmatch(file.rpartition("/")[2])
        prefix = match[1] if match else ""
        labels.append("" if prefix.isupper() or split_in(prefix) else prefix)
    named = list(filter(None, labels))
    classes_recur = 1 < len(set(named)) <= len(named) / 2
    return labels if classes_recur and are_queries(labels) else ()


def _agree(first: Values, second: Values) -> bool:
    """Return whether two readings part the pictures alike."""
    pairs = set()
    for first_label, second_label in set(zip(first, second, strict=True)):
        if first_label and second_label:
            pairs.add((class_key(first_label), class_key(second_label)))
    first_classes = {pair[0] for pair in pairs}
    second_classes = {pair[1] for pair in pairs}
    return bool(pairs) and len(pairs) == len(first_classes) == len(second_classes)


def _how_to_choose(name: str) -> str:
    return f'To choose, give --classes-from "{name}", or `classes_from` in Python.'
