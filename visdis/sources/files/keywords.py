"""The keywords of a batch file."""

import re
from pathlib import Path

from visdis.errors import VisdisError
from visdis.sources.files.tables import NoHeader, read_rows, read_table

_TOTAL = re.compile(r"(grand )?totals?\b[\W\d]*", re.IGNORECASE)
_LIST_MARK = re.compile(r"^([-*+•]\s|\(?\d+[.):](?=\D)|\d+ [-–] )")  # as in "1. bike", and not "8 ball" or "3.5 inch"


def read_keywords(path: Path) -> tuple[list[str], list[str]]:
    """The distinct keywords of a list or a table with a keyword column, and a closing total if there is one."""
    lines = [row for row in read_rows(path) if not row[0].startswith(("#", "```", "~~~"))]
    if any(len(line) > 1 or re.search(r"[;\t|]", line[0]) for line in lines):
        try:
            keywords = [row["keyword"] for _, row in read_table(path, {"keyword"}).rows if row["keyword"]]
        except NoHeader:
            raise VisdisError(f'{path} has several columns. Head one "keyword", or put one keyword a line.') from None
    else:
        keywords = _below_heading(path, [line[0] for line in lines])
    if joined := [keyword for keyword in keywords if "\n" in keyword]:
        raise VisdisError(f'The line "{joined[0].splitlines()[0]}" of {path} opens a quote that it does not close.')
    keywords = [keyword for keyword in keywords if not re.fullmatch(r":?-+:?|```|~~~", keyword)]  # Markdown
    total = [keywords.pop()] if len(keywords) > 1 and _TOTAL.fullmatch(keywords[-1]) else []
    distinct: dict[str, str] = {}
    for keyword in keywords:
        distinct.setdefault(keyword.casefold(), keyword)
    if not distinct:
        raise VisdisError(f"{path} holds no keywords. Put one on each line.")
    return list(distinct.values()), total


def _below_heading(path: Path, lines: list[str]) -> list[str]:
    headings = [line.lower().strip(":") in ("keyword", "keywords") for line in lines]
    if any(headings) and not headings[0]:
        raise VisdisError(
            f'{path} has the line "keyword" below "{lines[0]}", which may be a title or a keyword. '
            'Remove the line "keyword", or what stands above it.'
        )
    return [_LIST_MARK.sub("", line).strip() for line, heading in zip(lines, headings, strict=True) if not heading]
