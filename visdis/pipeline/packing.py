"""Writes runs into a pack, and takes a worker's pack into the store."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, replace
from itertools import chain, product
from pathlib import Path, PurePath, PureWindowsPath

from visdis.corpus.definitions import example_hits, load_examples, searches_of
from visdis.corpus.discover import search_text
from visdis.corpus.features import FeatureStore, siglip_store_key
from visdis.corpus.gather import CorpusBuilder, discover_candidates
from visdis.corpus.imported import chunks, original_siglip_key
from visdis.corpus.labels import given_labels, labelled_pictures
from visdis.corpus.opening import OpenSource
from visdis.corpus.text import prompts_of
from visdis.encoders.backbones import BACKBONES
from visdis.errors import VisdisError
from visdis.images.decode import shrink
from visdis.model.arrays import Arrays
from visdis.model.matches import MIN_PICTURES_PER_QUERY
from visdis.packs.archive import Archive, ArchiveWriter, new_archive
from visdis.packs.measurements import Kind, Measurements, Models, add_patches, add_vectors
from visdis.packs.runs import LOCATION, PackedFile, PackedRun, add_run
from visdis.params import TUNABLES
from visdis.pipeline import Pipeline
from visdis.pipeline.steps.filters import sides
from visdis.pipeline.workspace import cost_notice, most_calls, most_searches
from visdis.sources.files.pack import Pack
from visdis.sources.queries.vocabulary import as_prompt
from visdis.store import Store
from visdis.store.searches import Fetch
from visdis.types import Correction, Edit, Hit, Label, Picture, QueryAnalysis, Request, picture_id
from visdis.types.definition import definitions, with_values

Tables = dict[Kind, Arrays]
Rankings = dict[int, list[str]]  # by I(tq), the searches of the best queries. One that needs no picture is ""

# For the estimate of a pack's cost.
_BYTES_PER_PICTURE = 35_000
_PICTURES_EMBEDDED_PER_MINUTE = 500

_REVEALING_PATH = re.compile(r"[/\\~]|\.\.|(file|[a-z]):", re.IGNORECASE)  # tells of the folders around a source
_MIN_TOP_N = int(TUNABLES["top_n"].low or 0)
_MAX_TOP_N = int(TUNABLES["top_n"].high or 0)
_MAX_PROBES = int(TUNABLES["probes"].high or 0)
_MAX_CANDIDATES = 1000


def cost_of_range(pipeline: Pipeline, requests: Sequence[Request]) -> str:
    """Return a notice of what it costs to pack the sliders' whole range.

    Each I(tq) has its own best N queries, so the range may need the pictures of every query that is searched.
    """
    pictures = 0
    calls = 0
    for request in requests:
        opened = pipeline.open(request)
        pictures += _most_pictures(opened)
        calls += most_calls(opened.source, request.but(collect=0), whole_range=True)
    minutes = math.ceil(pictures / _PICTURES_EMBEDDED_PER_MINUTE)
    notice = (
        f"The sliders' whole range needs up to {pictures:,} pictures, less what is already stored: "
        f"at most {minutes} {'minute' if minutes == 1 else 'minutes'} on a laptop, "
        f"and {pictures * _BYTES_PER_PICTURE / 1e6:,.0f} MB."
    )
    if calls:
        notice += f" {cost_notice(opened.source, calls)}"
    return notice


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
            run, fetches = _packed_run(opened, analysis, whole_range=whole_range)
            stored = pipeline.store.searches.every_fetch(analysis.snapshot.id) if for_store else []
            pictures = [fetch.picture for fetch in (*fetches, *stored) if fetch.picture]
            new_ids = _add_pictures(writer, opened.features, pictures, tables, as_stored=for_store)
            _add_siglip_embeddings(opened, analysis, run, new_ids, tables)
            if request.params.boxes == "detector" and not for_store:
                result = pipeline.run(request)
                kept = [member.picture.id for sense in result.senses for member in sense.kept]
                tables[Kind.BOXES] |= pipeline.detector(request.source).table(product(kept, result.names), new_ids)
            files = [PackedFile(fetch.picture and new_ids[fetch.picture], fetch.reason) for fetch in fetches]
            corrections = tuple(_with_new_ids(correction, new_ids) for correction in request.corrections)
            add_run(writer, replace(run, files=files, request=replace(run.request, corrections=corrections)))
            if for_store:
                writer.card["fetches"] = list(map(astuple, stored))
        add_vectors(writer, _models(opened, analysis), tables)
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
    fetches = [Fetch(*row) for row in archive.card["fetches"]]
    if fetches:
        store.searches.add_fetches(snapshot, fetches)
    return models


def _most_pictures(opened: OpenSource) -> int:
    """Return how many pictures the sliders' whole range may need."""
    request = opened.request
    depth = opened.searcher.depth(request)
    if opened.source.live:
        return request.params.results + (most_searches(request) + len(definitions(request.add))) * depth
    # A local source's searches are free, and share most of their pictures.
    discovery = discover_candidates(opened)
    texts = [search_text(candidate) for candidate in CorpusBuilder(opened, discovery).asked]
    searches = opened.searcher.search(texts, depth)
    return len({hit.location for hit in chain(discovery.results, *searches.values())})


def _models(opened: OpenSource, analysis: QueryAnalysis) -> Models:
    """Return the keys of the encoders that made a run's embeddings."""
    text = opened.features.encoders.text
    siglip_key = original_siglip_key(opened.source) or opened.features.encoder(text.pictures).key
    return Models(opened.request.params.backbone, analysis.model, siglip_key, text.key)


def _packed_run(opened: OpenSource, analysis: QueryAnalysis, *, whole_range: bool) -> tuple[PackedRun, list[Fetch]]:
    """Fetch all that the pack needs. Return the run, still without its files, and how reading each file ended."""
    request, searcher, loader = opened.request, opened.searcher, opened.loader
    earlier = opened.source.run(request.keyword) if isinstance(opened.source, Pack) else None  # if it is packed again
    discovery = discover_candidates(opened)
    labels = given_labels(request, opened.source, opened.options)
    loader.load(discovery.results, "Reading the keyword's results")
    labelled_pictures(request, loader, labels)

    builder = CorpusBuilder(opened, discovery, analysis.held_out)
    searches, rankings, held = _search_range(builder, analysis, whole_range=whole_range and opened.source.can_fetch)
    pictures = loader.load(chain(*searches.values()), "Fetching what the sliders' range needs")
    shorter_sides = _shorter_sides(opened, pictures)

    # Examples pass for searches, under names that tell nothing of this machine.
    examples = example_hits(opened)
    load_examples(opened, examples)
    example_names = {}
    for number, path in enumerate(examples):
        example_names[path] = f"/examples/{number}/{PureWindowsPath(path).stem}"
        searches[example_names[path]] = examples[path]

    hits = {hit.location: hit for hit in chain(*searches.values(), (label.hit for label in labels))}
    file_numbers = {location: number for number, location in enumerate(hits)}

    def anonymous(hit: Hit) -> Hit:
        """Return the hit without the paths of this machine."""
        file = PureWindowsPath(hit.file).name if _REVEALING_PATH.match(hit.file) else hit.file
        original = hit.original or (hit.location if hit.remote else "")
        location = f"{LOCATION}{file_numbers[hit.location]}"
        side = shorter_sides.get(hit.location, hit.side)
        return replace(hit, file=file, location=location, original=original, side=side)

    candidates = max(request.params.candidates, min(len(discovery.candidates), _MAX_CANDIDATES))
    packed_request = replace(
        request.but(pictures=searcher.depth(request), candidates=candidates),
        source=earlier.request.source if earlier else PurePath(request.source).name,
        add=with_values(request.add, lambda value: example_names.get(value, value)),
        not_=with_values(request.not_, lambda value: example_names.get(value, value)),
    )
    run = PackedRun(
        request=packed_request,
        searched=earlier.searched if earlier else analysis.snapshot.time,
        notice=earlier.notice if earlier else opened.source.notice,
        ranges=_ranges(rankings, held, request),
        candidates=discovery.candidates,
        searches={query: list(map(anonymous, found)) for query, found in searches.items()},
        held=sorted(held),
        files=[],
        labels=[Label(anonymous(label.hit), label.sense) for label in labels],
        warnings=discovery.warnings,
        missing=[*discovery.missing, *loader.missing()],
    )
    return run, [loader.outcome(hit) for hit in hits.values()]


def _search_range(
    builder: CorpusBuilder, analysis: QueryAnalysis, *, whole_range: bool
) -> tuple[dict[str, list[Hit]], Rankings, set[str]]:
    """Return the hits of every search, the ranking at each I(tq), and the searches that have all their pictures."""
    request, searcher = builder.request, builder.searcher
    max_probes = _MAX_PROBES if whole_range else request.params.probes
    asked = {builder.candidates.index(candidate): search_text(candidate) for candidate in builder.asked}
    rankings = {}
    for probes in range(1, max_probes + 1):
        ranking = builder.ranking(builder.probed(probes), request.params.but(probes=probes, top_n=_MAX_TOP_N))
        # A candidate that is searched among the results alone counts towards N, and needs no picture.
        rankings[probes] = [asked.get(index, "") for index in ranking]
    held = {query.searches[0] for query in analysis.top if query.found}
    if whole_range:
        held.update(filter(None, chain(*rankings.values())))

    depth = searcher.depth(request)
    searches = searcher.search(list(asked.values()), max(max_probes, MIN_PICTURES_PER_QUERY))
    searches |= searcher.search(sorted(held), depth)
    searches[request.keyword] = builder.discovery.results
    for definition in definitions(request.add):
        searches |= searcher.search(searches_of(request.keyword, definition), depth)
    return searches, rankings, held


def _shorter_sides(opened: OpenSource, pictures: Sequence[Picture]) -> dict[str, str]:
    """Return the full-size pictures' shorter sides by location, if the request filters by them."""
    if not opened.request.params.min_size:
        return {}
    known = sides(opened.loader, pictures)
    return {picture.hit.location: str(known[picture.id]) for picture in pictures if picture.id in known}


def _ranges(rankings: Rankings, held: set[str], request: Request) -> dict[str, tuple[int, int]]:
    """Return the ranges of N and I(tq), around the run's own, within which every top query has all its pictures."""
    max_top_n_by_probes = {}
    for probes, ranking in rankings.items():
        lacking = [rank for rank, query in enumerate(ranking[:_MAX_TOP_N]) if query and query not in held]
        max_top_n_by_probes[probes] = min(lacking, default=_MAX_TOP_N)
    min_probes = request.params.probes
    while max_top_n_by_probes.get(min_probes - 1, 0) >= request.params.top_n:
        min_probes -= 1
    max_top_n = min(top_n for probes, top_n in max_top_n_by_probes.items() if probes >= min_probes)
    return {"top_n": (_MIN_TOP_N, max(request.params.top_n, max_top_n)), "probes": (min_probes, max(rankings))}


def _add_pictures(
    writer: ArchiveWriter, features: FeatureStore, ids: Sequence[str], tables: Tables, *, as_stored: bool
) -> dict[str, str]:
    """Write stored pictures with their features, and return each one's id in the pack, by its id in the store.

    An id is the hash of the bytes, so a thumbnail has one of its own.
    """
    distinct = list(dict.fromkeys(ids))
    new_ids: dict[str, str] = {}
    for chunk in chunks(distinct):
        vectors = features.vectors(chunk)
        _, patches = features.with_maps(chunk)
        for row, id in enumerate(chunk):
            features.progress("Packing the pictures", len(new_ids), len(distinct))
            data = features.store.pictures.get(id)
            if not as_stored:
                data = shrink(data)
            new_id = new_ids[id] = picture_id(data)
            if new_id not in tables[Kind.WHOLE]:
                writer.add(f"pictures/{new_id}", data, compress=False)
                add_patches(writer, new_id, patches[row : row + 1])
                tables[Kind.WHOLE][new_id], tables[Kind.THUMBNAIL][new_id] = vectors[id]
    return new_ids


def _add_siglip_embeddings(
    opened: OpenSource, analysis: QueryAnalysis, run: PackedRun, new_ids: Mapping[str, str], tables: Tables
) -> None:
    """Add SigLIP's embeddings of the pictures and phrases that the run reads to the tables."""
    request, features, siglip = opened.request, opened.features, analysis.siglip
    embeddings = dict(siglip.pictures) if siglip else {}
    if request.params.photos_only == "on" or (siglip and request.not_):
        embeddings |= features.siglip_embeddings(list(new_ids))
    tables[Kind.SIGLIP] |= {new_ids[id]: vector for id, vector in embeddings.items() if id in new_ids}
    if embeddings:
        phrases = siglip.phrases if siglip else features.vocabulary(request.keyword)
        words = [text for definition in definitions(request.add + request.not_) for text in definition.words]
        tables[Kind.PHRASE] |= zip(map(as_prompt, phrases.texts), phrases.own, strict=False)
        tables[Kind.PHRASE] |= zip(words, features.phrases(words), strict=True)
    if siglip:
        prompts = [prompt for candidate in run.candidates for prompt in prompts_of(candidate)]
        tables[Kind.PHRASE] |= features.available_phrases(prompts)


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
            anchor = replace(anchor, pictures=tuple(new_prefixes.get(prefix, prefix) for prefix in anchor.pictures))
        anchors.append(anchor)
    return replace(correction, anchors=tuple(anchors))
