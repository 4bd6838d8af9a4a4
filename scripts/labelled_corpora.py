"""Turns labelled searches into corpora with the true sense of each result, for fitting the weights."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.searches import UNSURE, Search, read_rows
from scripts.icon_sample.results import RESULTS, sense_of_result
from visdis.corpus.builder import CorpusBuilder
from visdis.corpus.gather import discover_candidates
from visdis.model.arrays import Floats, Mask, Rows
from visdis.model.corpus import Corpus
from visdis.params import Params
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import make_request

STRANGERS = 8  # results of each other keyword, which stand in for junk where a search has none labelled
MIN_THINNED_RESULTS = 15


@dataclass(frozen=True, eq=False)
class Example:
    """One labelled search."""

    search: Search
    corpus: Corpus
    true: np.ndarray  # the sense of each sampled result: a name, UNSURE, or None for junk
    strangers: tuple[Floats, ...] | None = None  # both embeddings of some of the other keywords' results

    @property
    def labelled(self) -> Mask:
        return np.array([sense not in (None, UNSURE) for sense in self.true])

    @property
    def sense_count(self) -> int:
        return len(set(self.true[self.labelled]))

    def thinned(self, rng: np.random.Generator) -> "Example":
        """Return a copy that lacks some of the senses, and some of the other results."""
        senses = sorted(set(self.true[self.labelled]))
        gone = {sense for sense in rng.permutation(senses)[1:] if rng.random() < 0.3}
        left = np.flatnonzero([sense not in gone and not (gone and sense == UNSURE) for sense in self.true])
        count = max(MIN_THINNED_RESULTS, int(len(left) * rng.uniform(0.4, 0.9)))
        return self._only(np.sort(rng.permutation(left)[:count]))

    def _only(self, positions: Rows) -> "Example":
        old = self.corpus
        assert old.phrase_scores is not None and old.caption_terms is not None
        queries = tuple(
            query if query.mentions is None else replace(query, mentions=query.mentions[positions])
            for query in old.queries
        )
        corpus = replace(
            old,
            results=old.sample[positions],
            sample=old.sample[positions],
            queries=queries,
            phrase_scores=old.phrase_scores[positions],
            caption_terms=old.caption_terms[positions],
        )
        return replace(self, corpus=corpus, true=self.true[positions])


def measure_all(pipeline: Pipeline, searches: Sequence[Search]) -> list[Example]:
    """Return an example of each search, of each as a bare folder if it has queries, and of the sample's keywords."""
    with TemporaryDirectory() as scratch:
        every = [*searches, *_without_queries(searches, Path(scratch)), *_sample_searches(pipeline)]
        examples = [_measure(pipeline, search) for search in every]
    photos = [example.corpus.sample_semantic for example in examples if example.search.source != "sample"]
    mean_picture = np.mean([embeddings.mean(axis=0) for embeddings in photos], axis=0)
    return [
        replace(
            example,
            corpus=replace(example.corpus, mean_picture=mean_picture),
            strangers=_strangers(example, examples),
        )
        for example in examples
    ]


def _measure(pipeline: Pipeline, search: Search) -> Example:
    request = make_request(pipeline, search.keyword, search.source)
    opened = pipeline.open(request)
    gathered = CorpusBuilder(opened, discover_candidates(opened)).probed(request.params.probes)
    files = [gathered.index.pictures[row].hit.file for row in gathered.corpus.sample]
    return Example(search, gathered.corpus, np.array(search.senses(files), object))


def _strangers(example: Example, examples: Iterable[Example]) -> tuple[Floats, ...] | None:
    others = [each.corpus for each in examples if each.search.folder == example.search.folder and each is not example]
    pairs = [(corpus.visual[corpus.sample[:STRANGERS]], corpus.sample_semantic[:STRANGERS]) for corpus in others]
    return tuple(map(np.concatenate, zip(*pairs, strict=True))) or None


def _sample_searches(pipeline: Pipeline) -> Iterator[Search]:
    """Yield the sample's keywords, as few other labelled searches have captions or drawings."""
    for keyword in RESULTS:
        hits = pipeline.open(make_request(pipeline, keyword)).searcher.results(Params.results)
        truth = {Path(hit.file).name: sense for hit in hits if (sense := sense_of_result(keyword, hit.title))}
        yield Search("sample", keyword, "sample", truth, has_junk=True)


def _without_queries(searches: Iterable[Search], scratch: Path) -> Iterator[Search]:
    """Yield each search that has queries as a folder of its own results, where pictures alone must part the senses."""
    for number, search in enumerate(each for each in searches if each.has_junk):
        rows = [row for row in read_rows(Path(search.source)) if row["keyword"] == search.keyword]
        own = [Path(search.source).parent / row["file"] for row in rows if row["query"] == search.keyword]
        if len(own) == len(rows):
            continue
        folder = scratch / str(number)
        folder.mkdir()
        copies = {file: folder / f"{rank}{file.suffix}" for rank, file in enumerate(own)}
        for file, copy in copies.items():
            shutil.copy(file, copy)
        truth = {copy.name: search.truth[file.name] for file, copy in copies.items() if file.name in search.truth}
        yield replace(search, folder=f"{search.folder} bare", source=str(folder), truth=truth)
