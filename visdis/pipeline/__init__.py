"""The order of the steps. `visdis.corpus` gathers, `visdis.model` computes, and `steps/` joins the two.

Stage      Steps              Cost            Depends on
analysis   gather, analyse    slow, stored    the ANALYSIS parameters
selection  select             instant         the SELECT parameters and the corrections
result     localise, clean    quick, stored   the bags, and the other parameters
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TypeVar

from PIL import Image

from visdis.corpus.features import FeatureStore
from visdis.corpus.fetchers import MakeFetchers, default_fetchers
from visdis.corpus.gather import gather
from visdis.corpus.imported import ImportedEncoder, detector_key
from visdis.corpus.moves import GoneSource, follow_move, is_gone
from visdis.corpus.opening import OpenSource, open_features, open_keyword
from visdis.corpus.refusing import refusing_fetchers
from visdis.corpus.text import embed_uncertain_pictures
from visdis.encoders import Encoders
from visdis.encoders.pictures import BackboneEncoder
from visdis.images.decode import decode
from visdis.model.arrays import Floats
from visdis.params import TUNABLES, Params
from visdis.pipeline.corrections.upgrade import source_corrections, store_anchors
from visdis.pipeline.preview import preview
from visdis.pipeline.steps import clean, evaluate, finetune, localise
from visdis.pipeline.steps.account import account
from visdis.pipeline.steps.analyse import analyse
from visdis.pipeline.steps.collect import Collector
from visdis.pipeline.steps.crops import retry_on_crops
from visdis.pipeline.steps.detect import Detector
from visdis.pipeline.steps.filters import filtered
from visdis.pipeline.steps.select import select
from visdis.pipeline.steps.teach import answers_of, taught
from visdis.pipeline.steps.training_set import TrainingSet
from visdis.progress import Progress, silent
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.catalogue import open_source
from visdis.store import Store
from visdis.types import (
    Bag,
    Classifier,
    Edit,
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

T = TypeVar("T")

# The parameters that each of the first two stages reads.
ANALYSIS = (
    "backbone",
    "meaning",
    "groups",
    "results",
    "candidates",
    "probes",
    "match",
    "top_n",
    "min_share",
    "pictures",
    "download",
    "selection",  # the paper's selection goes with the paper's rho
    "seed",
)
SELECT = ("alpha", "beta", "lam", "gamma", "selection", "aliases")


def analysis_inputs(request: Request) -> Request:
    """Return the request with only what its analysis depends on, so that equal inputs can share an analysis."""
    params = Params(**request.params.pick(*ANALYSIS))
    edits = [Edit.FORCE, Edit.LABEL, Edit.GATHER]
    if request.edits(Edit.LABEL):
        edits.append(Edit.RENAME)  # as a label that is a sense's name follows it
    return replace(request, params=params, corrections=request.edits(*edits))


def training_inputs(request: Request, selection: Selection) -> tuple[Request, tuple[Bag, ...]]:
    """Return a value that is equal for all requests that lead to the same senses and the same predictions."""
    return request.but(**Params().pick(*SELECT)), selection.bags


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
        classifier = self._train(opened.features, request, analysis, bags)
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
        return self._train(self.features(request), request, analysis, bags)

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
            classifier = self._train(features, request, analysis, training_bags, fold_tests)
            predictions |= clean.predict(features, analysis, classifier, fold_tests)
        return clean.in_order(predictions, tests)

    def classify(self, result: Result, hits: Sequence[Hit]) -> tuple[list[Prediction], tuple[Skipped, ...]]:
        """Sort the user's files into the result's senses. Return the predictions, and the files that were skipped."""
        opened = self.open(replace(result.request, snapshot=None))  # an old snapshot would not notice a changed file
        pictures = opened.loader.load(hits, "Reading the pictures to classify", files=True)
        imported = opened.features.imported.picture_ids

        def predict(some: Sequence[Picture]) -> list[Prediction]:
            predictions = clean.predict(opened.features, result.analysis, result.classifier, some, new=True)
            return clean.in_order(predictions, some)

        def predict_crops(crops: list[bytes]) -> list[Prediction]:
            return predict([Picture(self.store.pictures.put(crop), Hit("", "")) for crop in crops])

        def image_to_crop(picture: Picture) -> Image.Image | None:
            # A picture that came with its embeddings must need no model, which a crop would.
            return None if picture.id in imported else decode(self.store.pictures.get(picture.id))

        predictions = predict(pictures)
        if result.classifier:
            predictions = retry_on_crops(result.classifier, predictions, image_to_crop, predict_crops)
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

    def _train(
        self,
        features: FeatureStore,
        request: Request,
        analysis: QueryAnalysis,
        bags: Sequence[Bag],
        tests: Sequence[Picture] = (),
    ) -> Classifier | None:
        """Train on some bags, and then on the user's answers for all pictures but the `tests`."""
        if not bags:
            return None
        params = request.params
        selection = select(analysis, request)
        # A ruled-out sense stays as a class without a name, so that the others' pictures score as they did.
        examples = TrainingSet.of(analysis, (*bags, *selection.ruled_out), selection.placed)
        if params.training == "finetune":
            weights, networks = finetune.train_networks(features, examples, params)
        else:
            sgn = localise.train_sgn(features, examples, params)
            weights = {"sgn": sgn, **clean.train_dmil(features, examples, sgn, params)}
            networks = None
        weights |= {"common": analysis.common, "owners": examples.owners}
        weights |= clean.describe_classes(examples, params)
        encoder = self.encoders.pictures(params.backbone)
        own_encoder = "" if isinstance(encoder, BackboneEncoder | ImportedEncoder) else encoder.key
        classifier = Classifier(request.keyword, examples.names, params, weights, networks, own_encoder)
        if selection.ruled_out:
            classifier = classifier.only([bag.name for bag in bags])
        return taught(features, analysis, classifier, selection, request, tests)

    def _collector(self, result: Result) -> Collector:
        opened = self.open(result.request)
        return Collector(opened.searcher, opened.loader, opened.features, result)


@dataclass
class Stages:
    """One request's stages, each computed when it is first asked for."""

    pipeline: Pipeline
    request: Request

    def perform(self, stage: str, inputs: Hashable, job: Callable[[Pipeline], T]) -> T:
        """Do a slow stage. The app overrides this to work in the background, once for all equal inputs."""
        return job(self.pipeline)

    @cached_property
    def analysis(self) -> QueryAnalysis:
        inputs = analysis_inputs(self.request)

        def job(pipeline: Pipeline) -> QueryAnalysis:
            analysis = pipeline.analyse(inputs)
            select(analysis, self.request)  # here, so that a page never waits for the solver to load
            return analysis

        return self.perform("analysis", inputs, job)

    @cached_property
    def selection(self) -> Selection:
        return select(self.analysis, self.request)

    @cached_property
    def result(self) -> Result:
        request, analysis, selection = self.request, self.analysis, self.selection

        def job(pipeline: Pipeline) -> Result:
            result = pipeline.learn_senses(request, analysis)
            if result.senses and result.complete and pipeline.keeps_history:
                pipeline.store.history.add_run(analysis.snapshot.id, request.settings(), result.names)
                store_anchors(pipeline.store, pipeline.source(request.source), result)
            return result

        inputs = analysis, training_inputs(request, selection)
        result = self.perform("result", inputs, job)
        trained_on = select(result.analysis, result.request)
        if (result.analysis, training_inputs(result.request, trained_on)) != inputs:
            return result  # an earlier one, which the app shows while it computes this one
        # Other values of α or β may have led to these very senses first.
        return replace(result, request=request, selection=select(analysis, request, result.selection.emptied))
