"""Prints to the terminal. Results go to standard output, and everything else to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box, progress
from rich.console import Console
from rich.table import Table

from visdis.progress import Progress

_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_PLAIN: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}  # the web's text stays text
_CHANGING_NUMBER = re.compile(r"\d+ (s,|MB so)")  # in the name of a countdown or a download
_out = Console(**_PLAIN)
_err = Console(stderr=True, **_PLAIN)


def say(message: str) -> None:
    """Print a warning, a notice or an error on standard error."""
    _err.print(_printable(message), soft_wrap=True)


def show(line: str) -> None:
    """Print a result on standard output."""
    _out.print(_printable(line), soft_wrap=True)


def show_json(value: Any) -> None:
    sys.stdout.write(json.dumps(value, allow_nan=False) + "\n")


def show_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(_printable(str(cell)) for cell in row))
    _out.print(table)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a progress callback, which draws a bar on a terminal and otherwise prints one line for each step."""
    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=_err, transient=True, disable=not _err.is_terminal) as bar:
        task = bar.add_task("Starting")
        current_step = ""

        def report(step: str, done: int, total: int) -> None:
            nonlocal current_step
            without_number = _CHANGING_NUMBER.sub("", step)
            if without_number != current_step:
                current_step = without_number
                bar.reset(task, total=total)
                if not _err.is_terminal:
                    _log_step(step, total)
            bar.update(task, description=_printable(step), completed=done, total=total)

        yield report


def _log_step(step: str, total: int) -> None:
    if _CHANGING_NUMBER.search(step):
        say(step)
    elif total > 1:
        say(f"{step} ({total})")


def _printable(text: str) -> str:
    """Replace control characters, with which text from the web could command the terminal."""
    return _UNPRINTABLE.sub("\ufffd", text)
