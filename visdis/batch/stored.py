"""Puts a worker's result into the driver's store, and finds it there when a batch is run again."""

from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from visdis.batch.outcome import Outcome, run_keyword
from visdis.corpus.imported import ImportedEncoder
from visdis.corpus.opening import OpenSource
from visdis.errors import NotStored
from visdis.pipeline import Pipeline
from visdis.pipeline.packing import take_in
from visdis.store.memo import recalled_json, remembered_json, step_key
from visdis.types import Request


def store_result(opened: OpenSource, outcome: Outcome, pack: bytes) -> Outcome:
    """Store a worker's pack and record the run. Return the outcome, with the warning on the driver's own search."""
    if outcome.row.error:
        return outcome
    snapshot = opened.snapshot.id
    with TemporaryDirectory() as folder:
        file = Path(folder, "run")
        file.write_bytes(pack)
        models = take_in(opened.store, snapshot, file)
    remembered_json(opened.store, snapshot, _models_key(opened), lambda: asdict(models))
    if outcome.row.senses and outcome.row.complete:
        opened.store.history.add_run(snapshot, opened.request.settings(), outcome.row.senses)
    warnings = (opened.search_warning(), *outcome.warnings)
    return replace(outcome, warnings=tuple(filter(None, warnings)))


def stored_outcome(pipeline: Pipeline, request: Request, *, exporting: bool) -> Outcome | None:
    """Return a keyword's outcome if it needs nothing searched, downloaded or embedded, and otherwise None."""
    opened = pipeline.open(request)
    from_store = _with_workers_keys(pipeline, opened).without_fetching()
    try:
        return run_keyword(from_store, request, exporting=exporting)
    except NotStored:
        return None


def _with_workers_keys(pipeline: Pipeline, opened: OpenSource) -> Pipeline:
    """Return a pipeline that finds the embeddings that a worker made. Another device gives them other keys."""
    models = recalled_json(opened.store, _models_key(opened))
    if models is None:
        return pipeline
    encoders = pipeline.encoders
    keys = {encoders.text.pictures: models["meanings"], models["backbone"]: models["features"]}

    def picture_encoder(name: str) -> ImportedEncoder:
        return ImportedEncoder(keys[name], encoders.pictures(name))

    return replace(pipeline, encoders=replace(encoders, pictures=picture_encoder))


def _models_key(opened: OpenSource) -> str:
    """Return the key of the stored step that says which models a worker used for this keyword."""
    return step_key("batch", opened.snapshot.id, opened.request.params.backbone)
