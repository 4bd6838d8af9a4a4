"""Whether the senses follow the results: a sense must be found while they show it, and go when they do not."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchmarks.reproduction.ablations import SETTINGS
from benchmarks.reproduction.verdicts import Score, claim, last_is_best
from benchmarks.searches import Search, majority
from visdis.api.inputs import with_source
from visdis.evaluation.claims import Claim
from visdis.pipeline import Pipeline, Stages
from visdis.pipeline.workspace import make_request


def follows_the_results(pipeline: Pipeline, searches: Sequence[Search]) -> Iterator[Claim]:
    series = {}
    for name, settings in SETTINGS.items():
        trials = [trial for search in searches for trial in _trials(pipeline, search, settings)]
        series[name] = {
            "senses fixed once": Score.of((there, before == there) for there, before, _ in trials),
            "senses selected anew": Score.of((there, now == there) for there, _, now in trials),
        }
    experiment = "each sense is taken out of the keyword's results in turn, while its queries keep their pictures"
    yield claim("It follows changing results", experiment, series, {n: last_is_best(s) for n, s in series.items()})


def _trials(pipeline: Pipeline, search: Search, settings: Mapping) -> Iterator[tuple[bool, bool, bool]]:
    """Whether a sense is in the results, whether it was found before they changed, and whether it is found now."""
    analysis = Stages(pipeline, make_request(pipeline, search.keyword, search.source, **settings)).analysis
    queries = {query.text: [p.hit.location for p in query.found] for query in analysis.top if query.found}

    def found(without: str) -> set[str | None]:
        results = [p.hit.location for p in analysis.results if search.truth.get(Path(p.hit.file).name) != without]
        opened, source = with_source(pipeline, {search.keyword: results, **queries})
        bags = Stages(opened, make_request(opened, search.keyword, source, **settings)).selection.bags
        return {majority(search.senses(picture.hit.file for picture in bag.pictures)) for bag in bags}

    before, senses = found(""), sorted(set(search.truth.values()))
    for gone in senses:
        now = found(gone)
        yield from ((sense != gone, sense in before, sense in now) for sense in senses)
