"""Short ways to run the pipeline and to read what it found."""

import csv

from tests.shapes import kind_of
from visdis.pipeline.workspace import make_request

SHAPES = ["ring shape", "grid shape", "stripe shape"]


def run(pipeline, source, keyword="shape", **options):
    return pipeline.run(make_request(pipeline, keyword, source, **options))


def add_rows(table, *rows):
    with table.open("a", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def members(result, name):
    """A sense's pictures by their names, such as "ring-10". Either of two synonyms may name a sense."""
    [sense] = [sense for sense in result.senses if name in (sense.name, *sense.aliases)]
    return {m.picture.hit.file.rpartition("/")[2].partition(".")[0]: m for m in sense.members}


def kinds_kept(result):
    return {sense.name: {kind_of(member.picture.hit.file) for member in sense.kept} for sense in result.senses}


def content(result):
    """What was decided about each picture, wherever it came from."""
    kept = {sense.name: {member.picture.id for member in sense.kept} for sense in result.senses}
    return kept, [(prediction.picture.id, prediction.sense) for prediction in result.results]


def status(result, query):
    return next(outcome.status for outcome in result.selection.outcomes if outcome.query.text == query)
