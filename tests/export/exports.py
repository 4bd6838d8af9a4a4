"""Reads an export back."""

import csv

from visdis.export.dataset import fill_dataset
from visdis.export.manifest import entries_of
from visdis.export.staging import staged


def manifest(out):
    with (out / "manifest.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def row_of(out, file):
    return next(row for row in manifest(out) if row["file"] == file)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_dataset(pipeline, results, out, options, *, overwrite=False):
    """Write images/ and manifest.csv into `out`: all of it, or nothing."""
    with staged(out, overwrite=overwrite) as draft:
        return fill_dataset(pipeline, list(map(entries_of, results)), draft, options)
