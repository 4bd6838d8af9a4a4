"""Writes runs into a pack, and takes a worker's pack into the store."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, replace
from itertools import chain, product
from pathlib import Path, PurePath, PureWindowsPath

import numpy as np

from visdis.encoders.backbones import BACKBONES
from visdis.errors import VisdisError
from visdis.images.decode import shrink
from visdis.model.arrays import Arrays
from visdis.model.features import Features, Patches
from visdis.model.matches import MIN_PICTURES_PER_QUERY
from visdis.packs.archive import Archive, Draft, new_archive
from visdis.packs.measurements import Kind, Measurements, Models, add_patches, add_vectors
from visdis.packs.runs import LOCATION, PackedFile, PackedRun, add_run
from visdis.params import TUNABLES
from visdis.pipeline import Pipeline
from visdis.pipeline.context import RunContext
from visdis.pipeline.steps import evaluate
from visdis.pipeline.steps.definitions import example_hits, load_examples, searches_of
from visdis.pipeline.steps.discover import search_text
from visdis.pipeline.steps.filters import sides
from visdis.pipeline.steps.meaning import prompts_of
from visdis.pipeline.support.features import FeatureStore, store_key
from visdis.pipeline.workspace import cost_notice
from visdis.sources.queries.vocabulary import as_prompt
from visdis.store import Store
from visdis.store.searches import Fetch
from visdis.types import Correction, Edit, Hit, Label, QueryAnalysis, Request, picture_id
from visdis.types.definition import definitions, with_values

_PICTURE_BYTES, _EMBEDDED_A_MINUTE = 35_000, 500  # about
_CHUNK = 500  # pictures whose feature maps are in memory at once
_OUTSIDE = re.compile(r"[/\\~]|\.\.|(file|[a-z]):", re.IGNORECASE)  # a path that tells of the folders around a source
_RANGES = {name: (int(TUNABLES[name].low or 0), int(TUNABLES[name].high or 0)) for name in ("top_n", "probes")}


def cost_of_range(pipeline: Pipeline, requests: Sequence[Request]) -> str:
    """Each I(tq) has its own best N, so the sliders' whole range may need the pictures of every candidate."""
    pictures = calls = 0
    for request in requests:
        context, tried = pipeline.context(request), len(request.senses) or request.params.candidates
        depth, cost = context.searcher.depth(request), context.source.metered_calls
        if context.source.live:
            pictures += request.params.results + tried * depth
        else:  # whose searches are free, and share most of their pictures
            searches = context.searcher.search(list(map(search_text, context.gatherer().asked)), depth)
            pictures += len({hit.location for hit in chain(context.discovery.results, *searches.values())})
        calls += cost(request.params.results) + tried * cost(depth)
    notice = (
        f"The sliders' whole range needs up to {pictures:,} pictures, less what is already stored: "
        f"at most {math.ceil(pictures / _EMBEDDED_A_MINUTE)} minutes on a laptop, "
        f"and {pictures * _PICTURE_BYTES / 1e6:,.0f} MB."
    )
    return f"{notice} {cost_notice(context.source, calls)}" if calls else notice


def write_pack(
    pipeline: Pipeline, requests: Iterable[Request], out: Path, *, whole_range: bool = True, for_store: bool = False
) -> int:
    """Returns the number of pictures. `for_store` keeps them as they are stored, so that `take_in` can restore them."""
    tables: dict[Kind, Arrays] = defaultdict(dict)
    with new_archive(out) as draft:
        for request in requests:
            if not for_store and request.params.backbone not in BACKBONES:
                raise VisdisError("A pack cannot name a model on this machine. Choose a backbone by its name.")
            context = pipeline.context(request := request.but(collect=0))
            analysis = pipeline.analyse(request)
            run, fetches = _gather(context, analysis, whole_range=whole_range)
            stored = pipeline.store.searches.every_fetch(analysis.snapshot.id) if for_store else []
            pictures = [fetch.picture for fetch in (*fetches, *stored) if fetch.picture]
            ids = _add_pictures(draft, context.features, pictures, tables, for_store)
            _add_meanings(context, analysis, ids, tables)
            if request.params.boxes == "detector" and not for_store:
                result = pipeline.run(request)
                kept = [member.picture.id for sense in result.senses for member in sense.kept]
                tables[Kind.BOXES] |= pipeline.detector(request.source).table(product(kept, result.names), ids)
            files = [PackedFile(fetch.picture and ids[fetch.picture], fetch.reason) for fetch in fetches]
            corrections = tuple(_renumbered(correction, ids) for correction in request.corrections)
            add_run(draft, replace(run, files=files, request=replace(run.request, corrections=corrections)))
            if for_store:
                draft.card["fetches"] = list(map(astuple, stored))
        text = context.encoders.text
        meanings = context.measured.models.meanings if context.measured else context.features.encoder(text.pictures).key
        add_vectors(draft, Models(request.params.backbone, analysis.model, meanings, text.key), tables)
    return len(tables[Kind.WHOLE])


def take_in(store: Store, snapshot: int, file: Path) -> Models:
    """Stores the pictures and measurements of a pack of one keyword that was written `for_store`."""
    archive = Archive(file)
    measured = Measurements(archive)
    models, whole, thumbnails = measured.models, measured.table(Kind.WHOLE), measured.table(Kind.THUMBNAIL)
    for ids in _chunks(list(whole)):
        for id in ids:
            store.pictures.put(archive.read(f"pictures/{id}"))
        vectors, greys = (np.array([table[id] for id in ids]) for table in (whole, thumbnails))
        store.computed.add_features(
            models.features, ids, Features(vectors, greys, Patches.join([*map(measured.patches, ids)]))
        )
    for kind in (Kind.PHRASE, Kind.MEANING):
        key = store_key(kind, models.phrases if kind == Kind.PHRASE else models.meanings)
        if table := measured.table(kind):
            store.computed.add_vectors(key, dict(table))
    if fetches := [Fetch(*row) for row in archive.card["fetches"]]:
        store.searches.add_fetches(snapshot, fetches)
    return models


def _gather(context: RunContext, analysis: QueryAnalysis, *, whole_range: bool) -> tuple[PackedRun, list[Fetch]]:
    """The run, still without its files, and how each of those was read."""
    request, searcher, loader = context.request, context.searcher, context.loader
    found, depth = context.discovery, searcher.depth(request)
    given, whole_range = (
        evaluate.given_labels(request, context.source, context.options),
        whole_range and not context.packed,
    )
    loader.load(found.results, "Reading the keyword's results")
    evaluate.labelled_pictures(request, loader, given)
    most, rankings = _RANGES["probes"][1] if whole_range else request.params.probes, {}
    gatherer = context.gatherer(analysis.held_out)
    asked = {gatherer.candidates.index(candidate): search_text(candidate) for candidate in gatherer.asked}
    for probes in range(1, most + 1):
        params = request.params.but(probes=probes, top_n=_RANGES["top_n"][1])
        # A candidate that is searched among the results alone takes a place, and needs no picture.
        rankings[probes] = [asked.get(index, "") for index in gatherer.ranking(gatherer.probed(probes), params)]
    held = {query.searches[0] for query in analysis.top if query.found}
    if whole_range:
        held.update(filter(None, chain(*rankings.values())))
    searches = searcher.search(list(asked.values()), max(most, MIN_PICTURES_PER_QUERY))
    searches |= searcher.search(sorted(held), depth) | {request.keyword: found.results}
    for each in definitions(request.add):
        searches |= searcher.search(searches_of(request.keyword, each), depth)
    pictures = loader.load(chain(*searches.values()), "Fetching what the sliders' range needs")
    known = sides(loader, pictures) if request.params.min_size else {}
    side = {picture.hit.location: str(known[picture.id]) for picture in pictures if picture.id in known}
    # Examples pass for searches, under names that tell nothing of this machine.
    load_examples(loader, examples := example_hits(request, searcher, context.options))
    called = {path: f"/examples/{number}/{PureWindowsPath(path).stem}" for number, path in enumerate(examples)}
    searches |= {called[path]: some for path, some in examples.items()}
    hits = {hit.location: hit for hit in chain(*searches.values(), (label.hit for label in given))}
    numbers = {location: number for number, location in enumerate(hits)}

    def packed(hit: Hit) -> Hit:
        """Without the paths of this machine."""
        file = PureWindowsPath(hit.file).name if _OUTSIDE.match(hit.file) else hit.file
        original = hit.original or hit.location * hit.remote
        location = f"{LOCATION}{numbers[hit.location]}"
        return replace(hit, file=file, location=location, original=original, side=side.get(hit.location, hit.side))

    before = context.packed
    params = request.params.but(
        pictures=depth, candidates=max(request.params.candidates, min(len(found.candidates), 1000))
    )
    add, not_ = (with_values(texts, lambda value: called.get(value, value)) for texts in (request.add, request.not_))
    source = before.request.source if before else PurePath(request.source).name
    run = PackedRun(
        replace(request, source=source, params=params, add=add, not_=not_),
        before.searched if before else analysis.snapshot.time,
        before.notice if before else context.source.notice,
        _limits(rankings, held, request),
        found.candidates,
        {query: list(map(packed, some)) for query, some in searches.items()},
        sorted(held),
        [],
        [Label(packed(label.hit), label.sense) for label in given],
        found.warnings,
        [*found.missing, *loader.missing()],
    )
    return run, [loader.outcome(hit) for hit in hits.values()]


def _limits(rankings: Mapping[int, Sequence[str]], held: set[str], request: Request) -> dict[str, tuple[int, int]]:
    """The ranges of N and I(tq), around the run's own, within which every query that goes on is held."""
    fewest, most = _RANGES["top_n"]
    reach = {
        p: next((n for n, query in enumerate(some[:most]) if query and query not in held), most)
        for p, some in rankings.items()
    }
    low = request.params.probes
    while reach.get(low - 1, 0) >= request.params.top_n:
        low -= 1
    largest = max(request.params.top_n, min(reach[probes] for probes in reach if probes >= low))
    return {"top_n": (fewest, largest), "probes": (low, max(reach))}


def _add_pictures(
    draft: Draft, features: FeatureStore, stored: Sequence[str], tables: dict[Kind, Arrays], whole: bool
) -> dict[str, str]:
    """A picture is named by its bytes, so a thumbnail has an id of its own. Returns those by the stored ones."""
    ids, stored = dict[str, str](), list(dict.fromkeys(stored))
    for some in _chunks(stored):
        vectors, patches = features.vectors(some), features.with_maps(some)[1]
        for at, old in enumerate(some):
            features.progress("Packing the pictures", len(ids), len(stored))
            data = features.store.pictures.get(old)
            ids[old] = new = picture_id(data := data if whole else shrink(data))
            if new not in tables[Kind.WHOLE]:
                draft.add(f"pictures/{new}", data, shrinks=False)
                add_patches(draft, new, patches[at : at + 1])
                tables[Kind.WHOLE][new], tables[Kind.THUMBNAIL][new] = vectors[old]
    return ids


def _add_meanings(
    context: RunContext, analysis: QueryAnalysis, ids: Mapping[str, str], tables: dict[Kind, Arrays]
) -> None:
    request, features, meanings = context.request, context.features, analysis.meanings
    seen = dict(meanings.pictures) if meanings else {}
    if request.params.photos_only == "on" or (meanings and request.not_):
        seen |= features.meanings(list(ids))
    tables[Kind.MEANING] |= {ids[id]: vector for id, vector in seen.items() if id in ids}
    if seen:
        phrases = meanings.phrases if meanings else features.vocabulary(request.keyword)
        words = [text for each in definitions(request.add + request.not_) for text in each.words]
        tables[Kind.PHRASE] |= zip(map(as_prompt, phrases.texts), phrases.own, strict=False)
        tables[Kind.PHRASE] |= zip(words, features.phrases(words), strict=True)
    if meanings:
        tables[Kind.PHRASE] |= features.available_phrases([*chain(*map(prompts_of, context.discovery.candidates))])


def _renumbered(correction: Correction, ids: Mapping[str, str]) -> Correction:
    """With the thumbnails' ids."""
    pictures = " ".join(ids.get(id, id) for id in correction.pictures)
    if pictures:
        gathers = correction.edit == Edit.GATHER
        correction = replace(correction, value=pictures) if gathers else replace(correction, target=pictures)
    anchors = []
    for anchor in correction.anchors:
        length = len(anchor.pictures[0]) if anchor.pictures else 0
        starts = {old[:length]: new[:length] for old, new in ids.items()} if length else {}
        anchors.append(replace(anchor, pictures=tuple(starts.get(start, start) for start in anchor.pictures)))
    return replace(correction, anchors=tuple(anchors))


def _chunks(ids: list[str]) -> Iterable[list[str]]:
    return (ids[start : start + _CHUNK] for start in range(0, len(ids), _CHUNK))
