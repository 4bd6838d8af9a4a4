"""Turns the rows of a table into hits."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from visdis.errors import VisdisError
from visdis.sources.files.finder import Finder
from visdis.sources.files.ranked import RankedHit
from visdis.sources.files.tables import Table, could_name_file
from visdis.types import Hit

_CREDIT_COLUMNS = ("page", "creator", "licence", "licence_url")
_MISSING_RANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
# Ranks are whole, so a mark before three digits groups thousands, and one before zeros is a decimal mark.
_WHOLE_NUMBER = re.compile(r"['#+]?(\d{1,3}(?:[\s,.'’]\d{3})+|\d+)(?:[.,]0*)?")
_SCIENTIFIC_NUMBER = re.compile(r"\d+(\.\d+)?[eE]\+?\d+")


def picture_rows(table: Table, finder: Finder) -> Iterator[tuple[int, dict[str, str], Hit]]:
    """Yield the number, the standard row and the hit of each row that names a picture, even a missing one."""
    for number, _, row, location in finder.located(table):
        original = _web_url(row) if row["file"] else ""
        yield number, row, Hit(row["file"] or row["url"], location, row["caption"], original, **_credit(row))


def with_metadata(hit: Hit, row: Mapping[str, str]) -> Hit:
    """Return the hit with the caption, the original URL and the credit from a standard row."""
    return replace(hit, title=row["caption"], original=_web_url(row), **_credit(row))


def as_ranked_hit(hit: Hit, row: Mapping[str, str]) -> RankedHit:
    """Return the hit with all that a standard row says about it. A keyword counts only beside a query."""
    keyword = row["keyword"] if row["query"] else ""
    return RankedHit(keyword, row["query"], with_metadata(hit, row), row["sense"])


def _credit(row: Mapping[str, str]) -> dict[str, str]:
    return {column: row[column] for column in _CREDIT_COLUMNS}


def _web_url(row: Mapping[str, str]) -> str:
    if row["url"].lower().startswith(("http://", "https://")):
        return row["url"]
    return ""


def ranked_results(table: Table, finder: Finder) -> Iterator[RankedHit]:
    """Yield the search results in a table in order of rank. Rows without a rank follow in the table's order."""
    rows = list(picture_rows(table, finder))
    # A column that some rows fill must be filled in all.
    required = []
    for column in ("keyword", "query"):
        if any(row[column] for _, row, _ in rows):
            required.append(column)
    required = required or ["query"]

    ranked = []
    for number, row, hit in rows:
        missing = [column for column in required if not row[column]]
        if not missing:
            rank = _parse_rank(row["rank"], number, table.path)
            ranked.append((rank, RankedHit(row["keyword"], row["query"], hit, row["sense"])))
        elif could_name_file(hit.file):  # and so the row is not a note or a total
            raise VisdisError(
                f"Row {number} of {table.path} has no {missing[0]} for {hit.file}. Fill it in on every row."
            )
    for _, result in sorted(ranked, key=lambda pair: pair[0]):
        yield result


def captioned_hits(table: Table, finder: Finder) -> Iterator[RankedHit]:
    """Yield one hit for each picture in a table, with the captions of all its rows."""
    first_rows: dict[str, RankedHit] = {}
    further_captions: dict[str, list[str]] = defaultdict(list)
    for _, row, hit in picture_rows(table, finder):
        if hit.location in first_rows:
            further_captions[hit.location].append(hit.title)
        else:
            first_rows[hit.location] = RankedHit("", "", hit, row["sense"])
    for location, result in first_rows.items():
        if location in further_captions:
            captions = filter(None, [result.hit.title, *further_captions[location]])
            result = result._replace(hit=replace(result.hit, title="\n".join(captions)))
        yield result


def _parse_rank(text: str, number: int, path: Path) -> float:
    """Return the rank in a cell, or infinity if it has none. `number` and `path` are for the error message."""
    if text.lower() in _MISSING_RANKS:
        return math.inf
    whole = _WHOLE_NUMBER.fullmatch(text)
    if whole:
        return float(re.sub(r"\D", "", whole[1]))
    if _SCIENTIFIC_NUMBER.fullmatch(text):
        return float(text)
    raise VisdisError(f'Row {number} of {path} has the rank "{text}". Give a whole number, or leave it empty.')
