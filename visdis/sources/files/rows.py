"""The rows of a table as pictures."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from visdis.errors import VisdisError
from visdis.sources.files.finder import Finder
from visdis.sources.files.ranked import RankedHit
from visdis.sources.files.tables import Table, could_name_file
from visdis.types import Hit


def picture_rows(table: Table, finder: Finder) -> Iterator[tuple[int, dict[str, str], Hit]]:
    """Each row that names a picture, whether or not its file exists, with the row's number."""
    for number, _, row, location in finder.located(table):
        original = row["url"] if row["file"] and row["url"].lower().startswith(("http://", "https://")) else ""
        yield number, row, Hit(row["file"] or row["url"], location, row["caption"], original, **credit(row))


def credit(row: Mapping[str, str]) -> dict[str, str]:
    return {field: row[field] for field in ("page", "creator", "licence", "licence_url")}


def described(hit: Hit, row: Mapping[str, str]) -> Hit:
    """A picture that is at hand, with what a record says about it."""
    original = row["url"] if row["url"].lower().startswith(("http://", "https://")) else ""
    return replace(hit, title=row["caption"], original=original, **credit(row))


def ranked_results(table: Table, finder: Finder) -> Iterator[RankedHit]:
    """In order of rank. Rows without one follow in the table's order."""
    rows, path = list(picture_rows(table, finder)), table.path
    filled = [column for column in ("keyword", "query") if any(row[column] for _, row, _ in rows)] or ["query"]
    ranked = []
    for number, row, hit in rows:
        if not (gaps := [column for column in filled if not row[column]]):
            ranked.append(
                (_rank(row["rank"], number, path), RankedHit(row["keyword"], row["query"], hit, row["sense"]))
            )
        elif could_name_file(hit.file):
            raise VisdisError(f"Row {number} of {path} has no {gaps[0]} for {hit.file}. Fill it in on every row.")
    yield from (result for _, result in sorted(ranked, key=lambda pair: pair[0]))


def captioned_hits(table: Table, finder: Finder) -> Iterator[RankedHit]:
    """One for each picture, with the captions of all its rows."""
    pictures: dict[str, RankedHit] = {}
    more: dict[str, list[str]] = {}
    for _, row, hit in picture_rows(table, finder):
        if pictures.setdefault(hit.location, RankedHit("", "", hit, row["sense"])).hit is not hit:
            more.setdefault(hit.location, []).append(hit.title)
    for location, first in pictures.items():
        title = "\n".join(filter(None, (first.hit.title, *more.get(location, ()))))
        yield first if title == first.hit.title else first._replace(hit=replace(first.hit, title=title))


def _rank(text: str, number: int, path: Path) -> float:
    if text.lower() in ("", "-", "na", "n/a", "#n/a", "nan", "null", "none"):
        return math.inf
    # Ranks are whole, so a mark before three digits groups thousands, and one before zeros is a decimal mark.
    if match := re.fullmatch(r"['#+]?(\d{1,3}(?:[\s,.'’]\d{3})+|\d+)(?:[.,]0*)?", text):
        return float(re.sub(r"\D", "", match[1]))
    if re.fullmatch(r"\d+(\.\d+)?[eE]\+?\d+", text):
        return float(text)
    raise VisdisError(f'Row {number} of {path} has the rank "{text}". Give a whole number, or leave it empty.')
