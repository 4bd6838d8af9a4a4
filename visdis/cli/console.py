"""The terminal. Results go to standard output, and all else to standard error."""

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

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_PLAIN: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}  # the web's text stays text
_out, _err = Console(**_PLAIN), Console(stderr=True, **_PLAIN)


def say(message: str) -> None:
    """A warning, a notice or an error."""
    _err.print(_printable(message), soft_wrap=True)


def show(line: str) -> None:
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
    """A bar on a terminal, and a line a step in a log."""
    columns = progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    counts = progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, *counts, console=_err, transient=True, disable=not _err.is_terminal) as bar:
        task = bar.add_task("Starting")
        last = ""

        def report(step: str, done: int, total: int) -> None:
            nonlocal last
            if (kind := re.sub(r"\d+ (s,|MB so)", "", step)) != last:  # a countdown or a download is one step
                bar.reset(task, total=total)
                if not _err.is_terminal and (total > 1 or kind != step):
                    say(step if kind != step else f"{step} ({total})")
            last = kind
            bar.update(task, description=_printable(step), completed=done, total=total)

        yield report


def _printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)
