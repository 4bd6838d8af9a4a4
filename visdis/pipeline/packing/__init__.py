"""Writes runs into a pack, and takes a worker's pack into the store."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import astuple, replace
from itertools import product
from pathlib import Path

from visdis.corpus.features import siglip_store_key
from visdis.corpus.imported import chunks
from visdis.encoders.backbones import BACKBONES
from visdis.errors import VisdisError
from visdis.model.arrays import Arrays
from visdis.packs.archive import Archive, new_archive
from visdis.packs.card import Models
from visdis.packs.measurements import Kind, Measurements, add_vectors
from visdis.packs.runs import PackedFile, add_run
from visdis.pipeline import Pipeline
from visdis.pipeline.packing.pictures import Tables, add_pictures, add_siglip_embeddings, models_of
from visdis.pipeline.packing.run import packed_run
from visdis.store import Store
from visdis.store.searches import Fetch
from visdis.types import Correction, Edit, Request


def write_pack(
    pipeline: Pipeline, requests: Iterable[Request], out: Path, *, whole_range: bool = True, for_store: bool = False
) -> int:
    """Write the requests' runs into a pack, and return its number of pictures.

    Parameters
    ----------
    pipeline : Pipeline
    requests : iterable of Request
    out : Path
    whole_range : bool
        Whether to fetch the pictures for every N and I(tq), and not only for the requests' own.
    for_store : bool
        Whether to keep the pictures as they are stored, with their fetches, so that `take_in` can restore them.
    """
    tables: Tables = defaultdict(dict)
    with new_archive(out) as writer:
        for request in requests:
            if not for_store and request.params.backbone not in BACKBONES:
                raise VisdisError("A pack cannot name a model on this machine. Choose a backbone by its name.")
            request = request.but(collect=0)
            analysis = pipeline.analyse(request)
            opened = pipeline.open(request)
            run, fetches = packed_run(opened, analysis, whole_range=whole_range)
            stored = pipeline.store.searches.every_fetch(analysis.snapshot.id) if for_store else []
            pictures = [fetch.picture for fetch in (*fetches, *stored) if fetch.picture]
            new_ids = add_pictures(writer, opened.features, pictures, tables, as_stored=for_store)
            add_siglip_embeddings(opened, analysis, run, new_ids, tables)
            if request.params.boxes == "detector" and not for_store:
                tables[Kind.BOXES] |= _boxes(pipeline, request, new_ids)
            files = [PackedFile(fetch.picture and new_ids[fetch.picture], fetch.reason) for fetch in fetches]
            corrections = tuple(_with_new_ids(correction, new_ids) for correction in request.corrections)
            packed_request = replace(run.request, corrections=corrections)
            add_run(writer, replace(run, files=files, request=packed_request))
            if for_store:
                writer.card.fetches = list(map(astuple, stored))
        add_vectors(writer, models_of(opened, analysis), tables)
    return len(tables[Kind.WHOLE])


def take_in(store: Store, snapshot: int, file: Path) -> Models:
    """Store the pictures, embeddings and fetches of a pack of one keyword that was written `for_store`."""
    archive = Archive(file)
    measurements = Measurements(archive)
    models = measurements.models
    for ids in chunks(list(measurements.table(Kind.WHOLE))):
        for id in ids:
            store.pictures.put(archive.read(f"pictures/{id}"))
        store.computed.add_features(models.features, ids, measurements.features(ids))
    for kind, key in ((Kind.PHRASE, models.phrases), (Kind.SIGLIP, siglip_store_key(models.meanings))):
        if measurements.table(kind):
            store.computed.add_vectors(key, dict(measurements.table(kind)))
    fetches = [Fetch(*row) for row in archive.card.fetches]
    if fetches:
        store.searches.add_fetches(snapshot, fetches)
    return models


def _boxes(pipeline: Pipeline, request: Request, new_ids: Mapping[str, str]) -> Arrays:
    """Return the detector's boxes of every sense in every kept picture."""
    result = pipeline.run(request)
    kept_ids = []
    for sense in result.senses:
        kept_ids += [member.picture.id for member in sense.kept]
    return pipeline.detector(request.source).table(product(kept_ids, result.names), new_ids)


def _with_new_ids(correction: Correction, new_ids: Mapping[str, str]) -> Correction:
    """Return a correction that names its pictures by their ids in the pack."""
    pictures = " ".join(new_ids.get(id, id) for id in correction.pictures)
    if pictures and correction.edit == Edit.GATHER:
        correction = replace(correction, value=pictures)
    elif pictures:
        correction = replace(correction, target=pictures)
    anchors = []
    for anchor in correction.anchors:
        if anchor.pictures:
            length = len(anchor.pictures[0])
            new_prefixes = {old[:length]: new[:length] for old, new in new_ids.items()}
            prefixes = tuple(new_prefixes.get(prefix, prefix) for prefix in anchor.pictures)
            anchor = replace(anchor, pictures=prefixes)
        anchors.append(anchor)
    return replace(correction, anchors=tuple(anchors))
