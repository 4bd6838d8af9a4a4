"""The sample's pictures, by what they show."""

import csv

from visdis.sources.files.sample import FOLDER

CAPTIONS = list(csv.DictReader((FOLDER / "captions.csv").read_text("utf-8-sig").splitlines()))


def files_showing(thing, count):
    return [FOLDER / row["file"] for row in CAPTIONS if set(thing.split()) <= set(row["caption"].split())][:count]
