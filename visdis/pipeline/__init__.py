"""The order of the steps. `visdis.corpus` gathers, `visdis.model` computes, and `steps/` joins the two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from visdis.corpus.features import FeatureStore
from visdis.corpus.fetchers import MakeFetchers, default_fetchers
from visdis.corpus.gather import gather
from visdis.corpus.imported import detector_key
from visdis.corpus.moves import GoneSource, follow_move, is_gone
from visdis.corpus.opening import OpenSource, open_features, open_keyword
from visdis.corpus.refusing import refusing_fetchers
from visdis.corpus.text import embed_uncertain_pictures
from visdis.encoders import Encoders
from visdis.model.arrays import Floats
from visdis.params import TUNABLES
from visdis.pipeline.corrections.upgrade import source_corrections
from visdis.pipeline.preview import preview
from visdis.pipeline.stages import ANALYSIS, Stages
from visdis.pipeline.steps import clean, evaluate, localise
from visdis.pipeline.steps.account import account
from visdis.pipeline.steps.analyse import analyse
from visdis.pipeline.steps.classify import classify_files
from visdis.pipeline.steps.collect import Collector
from visdis.pipeline.steps.detect import Detector
from visdis.pipeline.steps.filters import filtered
from visdis.pipeline.steps.select import select
from visdis.pipeline.steps.teach import answers_of
from visdis.pipeline.steps.train import train_classifier
from visdis.progress import Progress, silent
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.catalogue import open_source
from visdis.store import Store
from visdis.types import (
    Bag,
    Classifier,
    Hit,
    Picture,
    Prediction,
    Preview,
    QueryAnalysis,
    Request,
    Result,
    Selection,
    Skipped,
)


@dataclass(frozen=True)
class Pipeline:
    """Runs requests against one store."""

    store: Store
    options: SourceOptions
    progress: Progress = silent
    encoders: Encoders = field(default_factory=Encoders)
    preview: Callable[[Preview], None] | None = None  # is called as a keyword's first search goes on
    keeps_history: bool = True
    make_fetchers: MakeFetchers = default_fetchers

    def run(self, request: Request) -> Result:
        """Run all the steps. Whatever failed for a temporary reason in an earlier run is tried again."""
        if request.snapshot is None:
            self.store.searches.forget_faults(request.source, request.keyword)
        return Stages(self, request).result

    def analyse(self, request: Request) -> QueryAnalysis:
        """Gather a corpus and fit the model to it, which is all that selection needs."""
        self._check_limits(request, ANALYSIS)
        opened = self.open(request)
        gathered = gather(opened, before_search=self._prepare_first_search)
        self.progress("Distinguishing the queries", 0, 1)
        return embed_uncertain_pictures(opened.features, analyse(request, gathered))

    def learn_senses(self, request: Request, analysis: QueryAnalysis) -> Result:
        """Learn from the selected senses, and again without those that cleaning leaves too small, until none is."""
        emptied = frozenset[str]()
        while True:
            result = self.learn(request, analysis, select(analysis, request, emptied))
            too_small = clean.weakest_bags(result)
            if not too_small:
                break
            emptied |= too_small
        answers = answers_of(request, result.selection.placed)
        result = replace(result, steering=account(self.features(request), result, answers))
        if request.params.collect and result.senses:
            return self._collector(result).collect()
        return result

    def learn(self, request: Request, analysis: QueryAnalysis, selection: Selection) -> Result:
        """Train a classifier on the selection's bags, clean the bags with it, and sort the results."""
        self._check_limits(request, tuple(TUNABLES))
        opened, bags = self.open(request), selection.bags
        classifier = train_classifier(opened.features, self.encoders, request, analysis, bags)
        pictures = chain(analysis.results, analysis.tests, *(bag.pictures for bag in bags))
        predictions = clean.predict(opened.features, analysis, classifier, pictures)
        predictions = filtered(request, opened.loader, opened.features, predictions)

        results = []
        for picture in analysis.results:
            prediction = predictions[picture.id]
            sense = selection.placed.get(picture.id, prediction.sense)
            results.append(replace(prediction, picture=picture, sense=sense))
        if analysis.cross_validated:
            tests = self.trial(request, analysis, bags, analysis.tests)
        else:
            tests = clean.in_order(predictions, analysis.tests)
        return Result(
            request,
            analysis,
            selection,
            classifier,
            senses=clean.clean(opened.loader, bags, predictions, analysis.index, selection.placed),
            results=tuple(results),
            tests=tuple(tests),
            skipped=analysis.skipped,
            notes=(*analysis.warnings, *analysis.label_warnings),
            missing=analysis.missing,
        )

    def train(self, request: Request, analysis: QueryAnalysis, bags: Sequence[Bag]) -> Classifier | None:
        """Return a classifier that has learned from these bags, or None if there is no bag."""
        return train_classifier(self.features(request), self.encoders, request, analysis, bags)

    def completed(self, result: Result) -> Result:
        """Return the result with the pictures that a web search left for the export."""
        has_own_goal = result.request.params.collect > 0
        if result.analysis.deferred and result.senses and not has_own_goal:
            return self._collector(result).fetch_deferred()
        return result

    def trial(
        self, request: Request, analysis: QueryAnalysis, bags: Sequence[Bag], tests: Sequence[Picture]
    ) -> list[Prediction]:
        """Train on these bags and sort only these pictures, each by a classifier that has not learned from it."""
        features = self.features(request)
        predictions: dict[str, Prediction] = {}
        for training_bags, fold_tests in evaluate.folds(analysis.index, bags, tests):
            classifier = train_classifier(features, self.encoders, request, analysis, training_bags, fold_tests)
            predictions |= clean.predict(features, analysis, classifier, fold_tests)
        return clean.in_order(predictions, tests)

    def classify(self, result: Result, hits: Sequence[Hit]) -> tuple[list[Prediction], tuple[Skipped, ...]]:
        """Sort the user's files into the result's senses. Return the predictions, and the files that were skipped."""
        opened = self.open(replace(result.request, snapshot=None))  # an old snapshot would not notice a changed file
        predictions = classify_files(opened, result, hits)
        if result.request.params.boxes == "detector":
            predictions = self.detector(result.request.source).boxed(predictions)
        return predictions, opened.loader.skipped()

    def detector(self, source: str) -> Detector:
        """Return the object detector for the pictures of a source."""
        return Detector(self.store, self.progress, detector_key(self.source(source)))

    def saliency(self, result: Result, pictures: Sequence[Picture]) -> Floats:
        """Return the saliency maps of stored pictures, of shape (pictures, senses, side, side)."""
        assert result.classifier
        _, output = localise.read_stored(self.features(result.request), result.classifier, pictures)
        return result.classifier.by_sense(output.maps)

    def source(self, spec: str) -> PictureSource:
        """Return the source that a name or a path stands for."""
        return open_source(spec, self.options)

    def open(self, request: Request) -> OpenSource:
        """Open the request's source, to search it and to load its pictures."""
        return open_keyword(request, self.options, self.store, self.encoders, self.make_fetchers, self.progress)

    def features(self, request: Request) -> FeatureStore:
        """Return the embeddings of stored pictures and of phrases, under the request's backbone."""
        source = self.source(request.source)
        fetchers = self.make_fetchers(source, request.params.backbone, self.options, self.encoders)
        return open_features(request, source, self.store, fetchers.encoders, self.progress)

    def corrected(self, request: Request) -> Request:
        """Return the request with the user's stored corrections, after any that come with the source."""
        source = self.source(request.source)
        sources_own = source_corrections(self.store, source, request.keyword)
        follow_move(self.store, source, request.keyword)
        stored = self.store.history.corrections(source.name, request.keyword)
        return replace(request, corrections=(*sources_own, *stored))

    def without_fetching(self) -> "Pipeline":
        """Return a pipeline that raises NotStored where it would search the web, download or embed a picture."""
        return replace(self, make_fetchers=refusing_fetchers, preview=None)

    def with_gone_sources(self) -> "Pipeline":
        """Return a pipeline that can read the old searches of sources whose files are gone."""
        if self.options.roots is not None:  # an app that is confined to some folders cannot tell whose they were
            return self
        names = {snapshot.source for snapshot in self.store.searches.snapshots()}
        gone = {name: GoneSource(name) for name in names if is_gone(name)}
        return replace(self, options=replace(self.options, own_sources={**self.options.own_sources, **gone}))

    def search_again(self, request: Request) -> None:
        """Start a new snapshot, which the next run fills. The old one stays."""
        source = self.source(request.source)
        self.store.searches.snapshot(source.name, request.keyword, source.version(), again=True)

    def _check_limits(self, request: Request, names: Sequence[str]) -> None:
        """Raise VisdisError if the source lacks the pictures for these parameters' values."""
        self.source(request.source).limits(request.keyword).check(request.params, names)

    def _prepare_first_search(self, opened: OpenSource) -> None:
        """For a new keyword, start to download the models and show a preview, unless its embeddings are imported."""
        if not opened.searcher.is_new or opened.searcher.closed:
            return
        params = opened.request.params
        if opened.source.live:
            opened.features.encoders.prefetch(params.backbone, meaning=params.meaning == "on")
        if self.preview and not opened.source.embedded_with():
            preview(opened, self.preview)

    def _collector(self, result: Result) -> Collector:
        opened = self.open(result.request)
        return Collector(opened.searcher, opened.loader, opened.features, result)
