"""Reads the keywords of a batch file."""

import re
from pathlib import Path

from visdis.errors import VisdisError
from visdis.sources.files.tables import NoHeader, read_rows, read_table

_TOTAL = re.compile(r"(grand )?totals?\b[\W\d]*", re.IGNORECASE)
_LIST_MARK = re.compile(r"^([-*+•]\s|\(?\d+[.):](?=\D)|\d+ [-–] )")  # as in "1. bike", and not "8 ball" or "3.5 inch"
_COMMENT_STARTS = ("#", "```", "~~~")
_MARKDOWN_RULE = re.compile(r":?-+:?|```|~~~")  # the line under a table's header, or a code fence


def read_keywords(path: Path) -> tuple[list[str], list[str]]:
    """Return the distinct keywords of a list or of a table's keyword column, and the rows that were left out.

    The only row that is left out is a closing total.
    """
    rows = [row for row in read_rows(path) if not row[0].startswith(_COMMENT_STARTS)]
    has_columns = any(len(row) > 1 or re.search(r"[;\t|]", row[0]) for row in rows)
    keywords = _from_table(path) if has_columns else _from_list(path, rows)
    for keyword in keywords:
        if "\n" in keyword:
            raise VisdisError(f'The line "{keyword.splitlines()[0]}" of {path} opens a quote that it does not close.')
    keywords = [keyword for keyword in keywords if not _MARKDOWN_RULE.fullmatch(keyword)]
    left_out = []
    if len(keywords) > 1 and _TOTAL.fullmatch(keywords[-1]):
        left_out.append(keywords.pop())
    distinct: dict[str, str] = {}
    for keyword in keywords:
        distinct.setdefault(keyword.casefold(), keyword)
    if not distinct:
        raise VisdisError(f"{path} holds no keywords. Put one on each line.")
    return list(distinct.values()), left_out


def _from_table(path: Path) -> list[str]:
    try:
        table = read_table(path, {"keyword"})
    except NoHeader:
        raise VisdisError(f'{path} has several columns. Name one "keyword", or put one keyword on each line.') from None
    return [row["keyword"] for _, row in table.rows if row["keyword"]]


def _from_list(path: Path, rows: list[list[str]]) -> list[str]:
    """Return the keywords in rows of one cell, without a heading, bullets or numbering."""
    keywords = []
    for [line] in rows:
        if not _is_heading(line):
            keywords.append(_LIST_MARK.sub("", line).strip())
        elif not _is_heading(rows[0][0]):
            raise VisdisError(
                f'{path} has the line "keyword" below "{rows[0][0]}", which may be a title or a keyword. '
                'Remove the line "keyword", or what stands above it.'
            )
    return keywords


def _is_heading(line: str) -> bool:
    return line.lower().strip(":") in ("keyword", "keywords")
