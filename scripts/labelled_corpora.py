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

NEGATIVES_PER_KEYWORD = 8  # results of each other keyword, which stand in for junk where a search has none labelled
MIN_THINNED_RESULTS = 15
SENSE_DROP_RATE = 0.3  # the chance that a thinned copy lacks a sense
KEPT_SHARE_RANGE = (0.4, 0.9)  # of the other results, that a thinned copy keeps


@dataclass(frozen=True, eq=False)
class Example:
    """One labelled search."""

    search: Search
    corpus: Corpus
    true_senses: np.ndarray  # the sense of each sampled result: a name, UNSURE, or None for junk
    negatives: tuple[Floats, Floats] | None = None  # the backbone's and SigLIP's embeddings of other keywords' results

    @property
    def labelled(self) -> Mask:
        """Whether each sampled result has a named sense."""
        return np.array([sense not in (None, UNSURE) for sense in self.true_senses])

    @property
    def sense_count(self) -> int:
        return len(set(self.true_senses[self.labelled]))

    def thinned(self, rng: np.random.Generator) -> "Example":
        """Return a copy that lacks some of the senses, and some of the other results."""
        senses = sorted(set(self.true_senses[self.labelled]))
        droppable = rng.permutation(senses)[1:]  # one sense always stays
        dropped = {sense for sense in droppable if rng.random() < SENSE_DROP_RATE}
        if dropped:  # an unsure result may show one of them
            dropped.add(UNSURE)
        left = np.flatnonzero([sense not in dropped for sense in self.true_senses])
        count = max(MIN_THINNED_RESULTS, int(len(left) * rng.uniform(*KEPT_SHARE_RANGE)))
        return self._only(np.sort(rng.permutation(left)[:count]))

    def _only(self, positions: Rows) -> "Example":
        """Return a copy with only these of the sampled results."""
        old = self.corpus
        assert old.phrase_scores is not None and old.caption_terms is not None
        queries = []
        for query in old.queries:
            if query.mentions is not None:
                query = replace(query, mentions=query.mentions[positions])
            queries.append(query)
        corpus = replace(
            old,
            results=old.sample[positions],
            sample=old.sample[positions],
            queries=tuple(queries),
            phrase_scores=old.phrase_scores[positions],
            caption_terms=old.caption_terms[positions],
        )
        return replace(self, corpus=corpus, true_senses=self.true_senses[positions])


def measure_all(pipeline: Pipeline, searches: Sequence[Search]) -> list[Example]:
    """Return an example of each search, of each as a bare folder if it has queries, and of the sample's keywords."""
    with TemporaryDirectory() as scratch:
        every = [*searches, *_without_queries(searches, Path(scratch)), *_sample_searches(pipeline)]
        examples = [_measure(pipeline, search) for search in every]
    photos = [example.corpus.sample_semantic for example in examples if example.search.source != "sample"]
    mean_picture = np.mean([embeddings.mean(axis=0) for embeddings in photos], axis=0)
    completed = []
    for example in examples:
        corpus = replace(example.corpus, mean_picture=mean_picture)
        completed.append(replace(example, corpus=corpus, negatives=_negatives(example, examples)))
    return completed


def _measure(pipeline: Pipeline, search: Search) -> Example:
    request = make_request(pipeline, search.keyword, search.source)
    opened = pipeline.open(request)
    gathered = CorpusBuilder(opened, discover_candidates(opened)).probed(request.params.probes)
    files = [gathered.index.pictures[row].hit.file for row in gathered.corpus.sample]
    return Example(search, gathered.corpus, np.array(search.senses(files), object))


def _negatives(example: Example, examples: Iterable[Example]) -> tuple[Floats, Floats] | None:
    """Return both embeddings of the first results of the other keywords in an example's folder."""
    visual, semantic = [], []
    for other in examples:
        if other.search.folder == example.search.folder and other is not example:
            visual.append(other.corpus.visual[other.corpus.sample[:NEGATIVES_PER_KEYWORD]])
            semantic.append(other.corpus.sample_semantic[:NEGATIVES_PER_KEYWORD])
    if not visual:
        return None
    return np.concatenate(visual), np.concatenate(semantic)


def _sample_searches(pipeline: Pipeline) -> Iterator[Search]:
    """Yield the sample's keywords, as few other labelled searches have captions or drawings."""
    for keyword in RESULTS:
        hits = pipeline.open(make_request(pipeline, keyword)).searcher.results(Params.results)
        truth = {}
        for hit in hits:
            sense = sense_of_result(keyword, hit.title)
            if sense:
                truth[Path(hit.file).name] = sense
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
        truth = {}
        for rank, file in enumerate(own):
            copy = folder / f"{rank}{file.suffix}"
            shutil.copy(file, copy)
            if file.name in search.truth:
                truth[copy.name] = search.truth[file.name]
        yield replace(search, folder=f"{search.folder} bare", source=str(folder), truth=truth)
