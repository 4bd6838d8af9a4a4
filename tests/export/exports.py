"""Reads an export back."""

import csv


def manifest(out):
    with (out / "manifest.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def row_of(out, file):
    return next(row for row in manifest(out) if row["file"] == file)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
