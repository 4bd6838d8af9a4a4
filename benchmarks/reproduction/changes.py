"""Tests whether the senses follow the results: a sense must be found while they show it, and only then."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.reproduction.ablations import SETTINGS
from benchmarks.reproduction.verdicts import Score, claim, last_is_best
from benchmarks.searches import Search, majority
from visdis.api.inputs import with_source
from visdis.evaluation.claims import Claim
from visdis.pipeline import Pipeline
from visdis.pipeline.stages import Stages
from visdis.pipeline.workspace import make_request


class Trial(NamedTuple):
    """One sense, after some sense was taken out of the results."""

    is_present: bool
    was_found_before: bool
    is_found_now: bool


def follows_the_results(pipeline: Pipeline, searches: Sequence[Search]) -> Iterator[Claim]:
    series, verdicts = {}, {}
    for name, settings in SETTINGS.items():
        fixed, anew = [], []
        for search in searches:
            for trial in _trials(pipeline, search, settings):
                fixed.append((trial.is_present, trial.was_found_before == trial.is_present))
                anew.append((trial.is_present, trial.is_found_now == trial.is_present))
        series[name] = {"senses fixed once": Score.of(fixed), "senses selected anew": Score.of(anew)}
        verdicts[name] = last_is_best(series[name])
    experiment = "each sense is taken out of the keyword's results in turn, while its queries keep their pictures"
    yield claim("It follows changing results", experiment, series, verdicts)


def _trials(pipeline: Pipeline, search: Search, settings: Mapping) -> Iterator[Trial]:
    """Take each sense out of the keyword's results in turn, and yield a trial for every sense."""
    analysis = Stages(pipeline, make_request(pipeline, search.keyword, search.source, **settings)).analysis
    queries = {}
    for query in analysis.top:
        if query.found:
            queries[query.text] = [picture.hit.location for picture in query.found]

    def found(without: str) -> set[str | None]:
        """Return the true senses that are found when one is taken out of the results."""
        results = []
        for picture in analysis.results:
            if search.truth.get(Path(picture.hit.file).name) != without:
                results.append(picture.hit.location)
        opened, source = with_source(pipeline, {search.keyword: results, **queries})
        bags = Stages(opened, make_request(opened, search.keyword, source, **settings)).selection.bags
        senses = set()
        for bag in bags:
            files = [picture.hit.file for picture in bag.pictures]
            senses.add(majority(search.senses(files)))
        return senses

    before = found(without="")
    senses = sorted(set(search.truth.values()))
    for gone in senses:
        now = found(gone)
        for sense in senses:
            yield Trial(sense != gone, sense in before, sense in now)
