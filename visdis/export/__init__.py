"""Writes a result to a folder: the data set, the classifier and the report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from visdis.export.classifier import save_classifier
from visdis.export.dataset import Written, fill_dataset
from visdis.export.manifest import entries_of
from visdis.export.options import DatasetOptions
from visdis.export.report import render_report
from visdis.export.staging import staged
from visdis.export.standalone import add_script_and_card
from visdis.pipeline import Pipeline
from visdis.types import Result, Sense


def write_export(
    pipeline: Pipeline, result: Result, out: Path, options: DatasetOptions, *, overwrite: bool = False
) -> Written:
    """Write images/, manifest.csv, classifier/ and report.html into `out`: all of them, or nothing."""
    with staged(out, overwrite=overwrite) as folder:
        result = pipeline.completed(result)
        names = tuple(sense_name(text, result.senses) for text in options.only)
        options = replace(options, only=names)
        if options.boxes == "auto":
            options = replace(options, boxes=result.request.params.boxes)
        written = fill_dataset(pipeline, [entries_of(result)], folder, options)
        if not result.complete:  # its first warning says what is missing
            written = replace(written, warnings=(*written.warnings, *result.warnings[:1]))
        assert result.classifier  # there were pictures to export, so there are senses
        classifier = result.classifier.only(options.only or result.names)
        save_classifier(classifier, folder / "classifier")
        add_script_and_card(classifier, result, written.licences, folder / "classifier")
        (folder / "report.html").write_text(render_report(pipeline, result), encoding="utf-8")
    return written


def sense_name(text: str, senses: Sequence[Sense]) -> str:
    """Return the name of the sense that has `text` as its name, or else as its id or alias. Else return `text`."""
    wanted = text.strip().casefold()
    for sense in senses:
        if sense.name.casefold() == wanted:
            return sense.name
    for sense in senses:
        if wanted in map(str.casefold, (sense.id, *sense.aliases)):
            return sense.name
    return text
