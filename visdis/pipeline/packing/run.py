"""Fetches what the sliders' range needs, and describes a run without any path of this machine."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import PurePath, PureWindowsPath

from visdis.corpus.builder import CorpusBuilder
from visdis.corpus.definitions import example_hits, load_examples, searches_of
from visdis.corpus.discover import search_text
from visdis.corpus.gather import discover_candidates
from visdis.corpus.labels import given_labels, labelled_pictures
from visdis.corpus.opening import OpenSource
from visdis.model.matches import MIN_PICTURES_PER_QUERY
from visdis.packs.runs import LOCATION, PackedRun
from visdis.params import TUNABLES
from visdis.pipeline.steps.filters import sides
from visdis.sources.files.pack import Pack
from visdis.store.searches import Fetch
from visdis.types import Hit, Label, Picture, QueryAnalysis, Request
from visdis.types.definition import definitions, with_values

Rankings = dict[int, list[str]]  # by I(tq), the searches of the best queries. One that needs no picture is ""

_REVEALING_PATH = re.compile(r"[/\\~]|\.\.|(file|[a-z]):", re.IGNORECASE)  # tells of the folders around a source
_MIN_TOP_N = int(TUNABLES["top_n"].low or 0)
_MAX_TOP_N = int(TUNABLES["top_n"].high or 0)
_MAX_PROBES = int(TUNABLES["probes"].high or 0)
_MAX_CANDIDATES = 1000


def packed_run(opened: OpenSource, analysis: QueryAnalysis, *, whole_range: bool) -> tuple[PackedRun, list[Fetch]]:
    """Fetch all that the pack needs. Return the run, still without its files, and how reading each file ended."""
    request, searcher, loader = opened.request, opened.searcher, opened.loader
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

    labelled_hits = [label.hit for label in labels]
    hits = {hit.location: hit for hit in chain(*searches.values(), labelled_hits)}
    file_numbers = {location: number for number, location in enumerate(hits)}

    def anonymous(hit: Hit) -> Hit:
        """Return the hit without the paths of this machine."""
        file = PureWindowsPath(hit.file).name if _REVEALING_PATH.match(hit.file) else hit.file
        original = hit.original
        if hit.remote and not original:
            original = hit.location
        location = f"{LOCATION}{file_numbers[hit.location]}"
        side = shorter_sides.get(hit.location, hit.side)
        return replace(hit, file=file, location=location, original=original, side=side)

    source_name, searched, notice = _origin(opened, analysis)
    candidates = max(request.params.candidates, min(len(discovery.candidates), _MAX_CANDIDATES))
    packed_request = replace(
        request.but(pictures=searcher.depth(request), candidates=candidates),
        source=source_name,
        add=with_values(request.add, lambda value: example_names.get(value, value)),
        not_=with_values(request.not_, lambda value: example_names.get(value, value)),
    )
    run = PackedRun(
        request=packed_request,
        searched=searched,
        notice=notice,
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


def _origin(opened: OpenSource, analysis: QueryAnalysis) -> tuple[str, datetime, str]:
    """Return the source's name, the time of the search and the notice. A pack that is packed again keeps its own."""
    if isinstance(opened.source, Pack):
        earlier = opened.source.run(opened.request.keyword)
        return earlier.request.source, earlier.searched, earlier.notice
    return PurePath(opened.request.source).name, analysis.snapshot.time, opened.source.notice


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
        max_top_n_by_probes[probes] = _max_top_n(ranking, held)
    min_probes = request.params.probes
    while max_top_n_by_probes.get(min_probes - 1, 0) >= request.params.top_n:
        min_probes -= 1
    max_top_n = min(top_n for probes, top_n in max_top_n_by_probes.items() if probes >= min_probes)
    return {"top_n": (_MIN_TOP_N, max(request.params.top_n, max_top_n)), "probes": (min_probes, max(rankings))}


def _max_top_n(ranking: Sequence[str], held: set[str]) -> int:
    """Return the highest N for which every search of the top N has all its pictures."""
    for rank, query in enumerate(ranking[:_MAX_TOP_N]):
        if query and query not in held:
            return rank
    return _MAX_TOP_N
