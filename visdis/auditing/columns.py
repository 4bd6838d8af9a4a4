"""Which of a set's columns and names hold its splits and its classes, told by what is in them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from visdis.errors import VisdisError
from visdis.sources.files.folders import are_queries, as_words, split_in, splits_among
from visdis.sources.files.ranked import listed, plain
from visdis.sources.files.tables import column_indices

FOLDERS, NAMES = "folders", "names"  # the readings that are no columns
_MARKED = "marks"  # a column for each class
_YES = re.compile(r"1([.,]0*)?(e\+0+)?|true|yes", re.IGNORECASE).fullmatch
_NO = re.compile(r"0([.,]0*)?(e\+0+)?|false|no|", re.IGNORECASE).fullmatch

Values = Sequence[str]  # one for each picture, or empty
Columns = Mapping[str, Values]


class TwoReadings(VisdisError):
    """Any of `choices` could hold the classes."""

    def __init__(self, message: str, choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.choices = tuple(choices)


@dataclass(frozen=True)
class Classes:
    labels: Values
    origin: str = ""  # in words
    holders: tuple[str, ...] = ()  # each column, or FOLDERS or NAMES, that says the same
    warnings: tuple[str, ...] = ()


def class_key(label: str) -> str:
    """Equal for spellings of one name."""
    label = re.sub(r"^(-?\d+)\.0+$", r"\1", label.replace("\N{MINUS SIGN}", "-"))
    return plain(as_words(label)) if len(label) > 1 else label  # "A" and "a" are two letters


def split_column(columns: Columns) -> tuple[str, Values] | None:
    """That whose values are splits' names, or which is headed "split", or "is_valid" with yes and no."""
    for name, values in columns.items():
        distinct = set(values) - {""}
        kinds = splits_among(distinct) | {value: kind for value in list(distinct)[:9] if (kind := split_in(value))}
        if name.lower() in ("split", "partition") or (
            distinct
            and all(map(kinds.get, distinct))
            and _kind(name) != "sense"
            and len(distinct) <= len(set(kinds.values())) + 1
        ):
            return name, [kinds.get(value, value) for value in values]
        if (kind := split_in(name)) and name.lower() not in (kind, "train") and _is_yes_or_no(values):
            other = "test" if kind == "train" else "train"
            return name, [kind if _YES(value) else other for value in values]
    return None


def find_classes(columns: Columns, folders: Values, files: Values, *, chosen: str, folders_first: bool) -> Classes:
    """The reading that the user chose, or else the surest. Where the others say the same, names go before numbers."""
    marks = [name for name, values in columns.items() if _is_yes_or_no(values)]
    readings = {FOLDERS: folders, NAMES: _in_names(files), _MARKED: _marked(columns, marks), **columns}
    readings = {name: values for name, values in readings.items() if any(values)}
    stated = [name for kind in ("sense", "query") for name in _headed(columns, kind)]
    sure = [name for name in (*[FOLDERS] * folders_first, *stated, _MARKED) if name in readings]
    free = [
        name for name in columns if name in readings and name not in sure and _kind(name) in ("", "caption", "keyword")
    ]
    free = [name for name in free if not _counts_rows(name, columns[name])] or free
    unmarked = [name for name in free if not (_MARKED in sure and name in marks)]
    few = [name for name in unmarked if _has_few(readings[name], 0.5)]
    few = few or [name for name in unmarked if _has_few(readings[name], 0.9, 10 * (len(free) == 1))]
    rest = [name for name in (FOLDERS, NAMES) if name in readings]
    if chosen and chosen not in readings:
        raise TwoReadings(
            f'There are no classes in "{chosen}". Choose from {listed([*sure, *free, *rest])}.', [*sure, *few, *rest]
        )
    varied = [name for name in (*sure, *few, *rest) if len(set(readings[name]) - {""}) > 1]
    if not (best := chosen or next(iter((*varied, *sure, *rest)), "")):
        return Classes([""] * len(files))
    recurs = len(set(readings[best])) < len(files)  # or else any column of ids would agree
    same = [
        name
        for name in dict.fromkeys((best, *sure, *(free if recurs else few), *rest))
        if _agree(readings[best], readings[name])
    ]
    if not chosen and best in few and (others := [name for name in few if name not in same]):
        raise TwoReadings(
            f"The classes could be in any of the columns {listed([best, *others])}. {_choose(best)}", [best, *others]
        )
    doubts = [
        f"The classes were taken from {_origin(best, marks)}, but {_origin(name, marks)} gives others. {_choose(name)}"
        for name in (*sure, *few[: best == FOLDERS])
        if name in varied and name not in same and not chosen
    ]
    if not chosen:
        whole = [
            name for name in same if name != NAMES and sum(map(bool, readings[name])) >= sum(map(bool, readings[best]))
        ]
        best = next((name for name in whole if any(map(str.isalpha, "".join(set(readings[name]))))), best)
    holders = tuple(each for name in same for each in (marks if name == _MARKED else [name]))
    found = Classes(readings[best], _origin(best, marks), holders, tuple(doubts[:1]))
    return _completed(found, {name: columns[name] for name in (*stated, *free)}) if best == FOLDERS else found


def _completed(found: Classes, columns: Columns) -> Classes:
    """Beside the classes' folders a flat val/ may have a table, one column of which holds the folders' names."""
    classes = set(found.labels)
    fitting = [
        name
        for name, values in columns.items()
        if (pairs := {(label, value) for label, value in zip(found.labels, values, strict=True) if value})
        and all(value in classes and label in ("", value) for label, value in pairs)
        and not all(label for label, _ in pairs)
    ]
    if len(fitting) != 1:
        return found
    labels = [label or value for label, value in zip(found.labels, columns[fitting[0]], strict=True)]
    return Classes(labels, f"{found.origin} and {_origin(fitting[0], ())}", (*found.holders, *fitting), found.warnings)


def are_classes(folders: Iterable[str]) -> bool:
    """As "cat" and "dog" are, but not "part_1" and "part_2"."""
    names = list(map(as_words, folders))
    return are_queries(names) and len({re.sub(r"\d+$", "", name) for name in set(names) if name}) > 1


def one_spelling(labels: Values, parents: Sequence[object]) -> tuple[list[str], list[str]]:
    """Each class in its commonest spelling, and a warning. Folders that have one parent are never one class."""
    counts = Counter(labels)
    beside = Counter((parent, class_key(label)) for parent, label in set(zip(parents, labels, strict=True)))
    apart, first = {key for (_, key), count in beside.items() if count > 1}, dict[str, str]()
    spelt = {
        label: label if (key := class_key(label)) in apart else first.setdefault(key, label)
        for label, _ in counts.most_common()
    }
    joined = [f'"{label}" as "{name}"' for label, name in spelt.items() if label != name]
    return [spelt[label] for label in labels], [f"Read {listed(joined)}."] * bool(joined)


def _kind(name: str) -> str:
    return next(iter(column_indices((name,))), "")


def _headed(columns: Columns, kind: str) -> list[str]:
    """The best heading first."""
    header = tuple(columns)
    best = [header[at] for at in column_indices(header).get(kind, ())]
    return [*best, *(name for name in header if _kind(name) == kind and name not in best)]


def _is_yes_or_no(values: Values) -> bool:
    return any(values) and all(_YES(value) or _NO(value) for value in set(values))


def _marked(columns: Columns, marks: Sequence[str]) -> Values:
    """Where most pictures have a 1 in just one of the columns."""
    rows = [row for row in zip(*map(columns.__getitem__, marks), strict=True) if any(row)]
    if len(marks) < 2 or 2 * sum(sum(bool(_YES(cell)) for cell in row) == 1 for row in rows) <= len(rows):
        return ()
    marked = (
        [name for name, cell in zip(marks, row, strict=True) if _YES(cell)]
        for row in zip(*map(columns.__getitem__, marks), strict=True)
    )
    return [names[0] if len(names) == 1 else "" for names in marked]


def _counts_rows(name: str, values: Values) -> bool:
    filled = list(filter(None, values))
    return bool(re.fullmatch(r"column 1|Unnamed: 0|index", name)) and len(set(filled)) == len(filled)


def _has_few(values: Values, share: float, handful: int = 0) -> bool:
    """Whether they are no measurements, and the distinct ones are at most this share, or a handful."""
    filled = list(filter(None, values))
    distinct = set(filled)
    if any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", value) for value in distinct):
        return False
    return 1 < len(distinct) <= max(share * len(filled), handful)


def _in_names(files: Values) -> Values:
    """As in "cat.12.jpg" and "great_pyrenees_7.jpg", but not in a camera's "IMG_0012.jpg"."""
    found = (re.fullmatch(r"([^\W\d_]\D*?)[\W_]*\d+\W*\.\w+", file.rpartition("/")[2]) for file in files)
    names = [match[1] if match and not (match[1].isupper() or split_in(match[1])) else "" for match in found]
    named = [name for name in names if name]
    return names if are_queries(names) and 1 < len(set(named)) <= len(named) / 2 else ()


def _agree(ours: Values, theirs: Values) -> bool:
    """Whether they part the pictures alike."""
    pairs = {(class_key(a), class_key(b)) for a, b in set(zip(ours, theirs, strict=True)) if a and b}
    return bool(pairs) and len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def _origin(name: str, marks: Sequence[str]) -> str:
    ways = {FOLDERS: "the folders", NAMES: "the files' names", _MARKED: f"the columns {listed(marks)}"}
    return ways.get(name, f'the column "{name}"')


def _choose(name: str) -> str:
    return f'To choose, give --classes-from "{name}", or `classes_from` in Python.'
