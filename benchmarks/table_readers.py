"""Compares visdis's table readers with pandas and DuckDB, on files that people save and on one large file.

python -m benchmarks.table_readers [--rows 200000]

A reader is right if it gives every row and cell as it was saved, as the audit rewrites a table by row number.
"""

import argparse
import csv
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
from openpyxl import Workbook

from benchmarks.machine import processor_name
from visdis.sources.files.grids import read_grids
from visdis.sources.files.tables import cell_text, count_headings

Rows = Iterable[Sequence[Any]]

HEADER = ["file", "caption"]
CASES: dict[str, list[list[Any]]] = {
    "title above the header.csv": [["My photos"], HEADER, ["a.jpg", "a dog"]],
    "empty line.csv": [HEADER, [], ["a.jpg", "a dog"]],
    "note after a caption.csv": [HEADER, ["a.jpg", "a dog", "check this"]],
    "note after a caption of two lines.csv": [HEADER, ["a.jpg", "a dog\non grass", "check this"]],
    "broken formula.xlsx": [["file", "rank"], ["a.jpg", "#REF!"]],
}


def with_visdis(path: Path) -> Rows:
    return next(read_grids(path, count_headings))


def with_pandas(path: Path) -> Rows:
    """Read the file with the options that keep the most as it is. pandas must be told the number of columns."""
    if path.suffix == ".xlsx":
        return pd.read_excel(path, header=None, dtype=object, na_filter=False).to_numpy().tolist()
    width = max(line.count(",") for line in path.read_text(encoding="utf-8").splitlines()) + 1
    frame = pd.read_csv(path, header=None, names=range(width), dtype=object, na_filter=False, skip_blank_lines=False)
    return frame.to_numpy().tolist()


def with_duckdb(path: Path) -> Rows:
    """Read the file in DuckDB's most lenient way. A workbook needs an extension, which DuckDB would download."""
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        if path.suffix == ".xlsx":
            return database.execute("FROM read_xlsx(?, header = false, all_varchar = true)", [str(path)]).fetchall()
        options = "header = false, skip = 0, all_varchar = true, null_padding = true, strict_mode = false"
        return database.execute(f"FROM read_csv(?, delim = ',', {options})", [str(path)]).fetchall()


READERS = {"visdis": with_visdis, "pandas": with_pandas, "DuckDB": with_duckdb}


def save(rows: list[list[Any]], path: Path) -> None:
    if path.suffix == ".xlsx":
        workbook = Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)


def as_text(rows: Rows) -> list[str]:
    """Return each row as one text, without the empty cells that some readers pad it with."""
    return ["\t".join(map(cell_text, row)).rstrip("\t") for row in rows]


def verdict(read: Callable[[Path], Rows], path: Path, saved: Rows) -> str:
    try:
        rows = as_text(read(path))
    except (duckdb.Error, ValueError):
        return "refused"
    return "right" if rows == as_text(saved) else "changed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    arguments = parser.parse_args()
    print(processor_name())
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in CASES.items():
            path = Path(folder, name)
            save(rows, path)
            verdicts = [f"{reader} {verdict(read, path, rows)}" for reader, read in READERS.items()]
            print(f"{name}: {', '.join(verdicts)}")

        large = Path(folder, "large.csv")
        save([HEADER, *([f"{number}.jpg", f"dog {number}, on grass"] for number in range(arguments.rows))], large)
        seconds = {}
        for reader, read in READERS.items():
            start = time.process_time()
            count = sum(1 for _ in read(large))
            seconds[reader] = time.process_time() - start
            print(f"{reader} reads {count:,} CSV rows in {seconds[reader] / seconds['visdis']:.2f} of visdis's time")


if __name__ == "__main__":
    main()
