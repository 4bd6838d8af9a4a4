"""The order of the steps. Each has a file of its name in `steps/`.

Stage      Steps                          Cost               Depends on
analysis   discover, gather, analyse      slow, stored       the ANALYSIS parameters
selection  select                         instant            the SELECT parameters
result     localise, clean                quick, stored      the bags, and the other parameters

The last step, evaluate, sets the labelled pictures aside before the others begin.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TypeVar

from visdis.encoders import Encoders
from visdis.encoders.pictures import BackboneEncoder
from visdis.images.decode import decode
from visdis.model.arrays import Floats
from visdis.packs.measurements import Kind
from visdis.params import Params
from visdis.pipeline.context import RunContext
from visdis.pipeline.preview import preview
from visdis.pipeline.steps import (
    analyse,
    clean,
    collect,
    definitions,
    evaluate,
    finetune,
    localise,
    meaning,
    select,
)
from visdis.pipeline.steps.crops import with_second_look
from visdis.pipeline.steps.detect import Detector
from visdis.pipeline.steps.examples import Examples
from visdis.pipeline.steps.filters import filtered
from visdis.pipeline.support.measured import MeasuredEncoder
from visdis.pipeline.support.moves import GoneSource, follow_move, is_gone
from visdis.progress import Progress, silent
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.catalogue import notice_of, open_source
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
    """What is left of a request without all that its analysis does not depend on."""
    params = Params(**request.params.pick(*ANALYSIS))
    return replace(request, params=params, corrections=request.edits(Edit.FORCE, Edit.LABEL, Edit.GATHER))


def training_inputs(request: Request, selection: Selection) -> tuple[Request, tuple[Bag, ...]]:
    """Equal for all requests that lead to the same senses and the same predictions."""
    return request.but(**Params().pick(*SELECT)), selection.bags


@dataclass(frozen=True)
class Pipeline:
    store: Store
    options: SourceOptions
    progress: Progress = silent
    encoders: Encoders = field(default_factory=Encoders)
    preview: Callable[[Preview], None] | None = None  # is shown how a keyword's first search is going
    keeps_history: bool = True
    stored_only: bool = False  # raise NotStored rather than search or embed

    def run(self, request: Request) -> Result:
        """All the steps, after asking anew for whatever an earlier run could not get."""
        if request.snapshot is None:
            self.store.searches.forget_faults(request.source, request.keyword)
        return Stages(self, request).result

    def analyse(self, request: Request) -> QueryAnalysis:
        """All that is measured before a sense is chosen."""
        context = self.context(request)
        return meaning.embed_uncertain_pictures(context.features, self.distinguish(context))

    def distinguish(self, context: RunContext) -> QueryAnalysis:
        """Gather a corpus and fit the model to it, which is all that selection needs."""
        request, params = context.request, context.request.params
        if context.packed:
            context.packed.check(params, ANALYSIS)
        given = evaluate.given_labels(request, context.source, self.options)  # first: a wrong path costs no search
        examples = definitions.example_hits(request, searcher := context.searcher, self.options)
        if context.source.live and not (context.closed or context.stored_only) and searcher.is_new:
            self.encoders.prefetch(params.backbone, meaning=params.meaning == "on")
        if self.preview and not (context.measured or context.closed) and searcher.is_new:
            preview(context, self.preview)
        discovery, loader = context.discovery, context.loader
        loader.load(discovery.results, "Reading the keyword's results")
        labels = evaluate.labelled_pictures(request, loader, given)
        defined = definitions.read_definitions(request, searcher, loader, examples, labels)
        gatherer = context.gatherer(labels)
        analysis = analyse.analyse(gatherer, gatherer.gather(also=defined.pictures))
        analysis = definitions.with_definitions(request, context.features, analysis, defined)
        depth, searches = searcher.depth(request), [text for query in analysis.top for text in query.searches]
        analysis = replace(
            evaluate.with_typed_labels(analysis, request),
            notice=notice_of(context.source, request.keyword),
            reading=context.reading.summary,
            skipped=context.skipped(),
            deferred=depth < params.pictures and any(searcher.has_more(text, depth) for text in searches),
            warnings=(*analysis.warnings, *analyse.cut_short(request, searcher, analysis.top)),
        )
        return replace(analysis, label_warnings=tuple(evaluate.label_warnings(analysis, given)))

    def train(self, request: Request, analysis: QueryAnalysis, bags: Sequence[Bag]) -> Classifier | None:
        """Localise and clean each learn their part of the classifier. Without a bag there is none."""
        if not bags:
            return None
        features, selection, params = self.context(request).features, select.select(analysis, request), request.params
        examples = Examples.of(analysis, bags, selection.placed)
        if params.training == "finetune":
            weights, networks = finetune.train_networks(features, examples, params)
        else:
            sgn = localise.train_sgn(features, examples, params)
            weights, networks = {"sgn": sgn, **clean.train_dmil(features, examples, sgn, params)}, None
        weights |= {"common": analysis.common, "owners": examples.owners}
        weights |= clean.describe_classes(examples, selection.unwanted, params)
        encoder = features.encoder()
        own = "" if isinstance(encoder, BackboneEncoder | MeasuredEncoder) else encoder.key
        return Classifier(request.keyword, examples.names, params, weights, networks, own)

    def learn_senses(self, request: Request, analysis: QueryAnalysis) -> Result:
        """Learn from the selected senses, and again without those that cleaning leaves too small, until none is."""
        emptied = frozenset[str]()
        while True:
            result = self.learn(request, analysis, select.select(analysis, request, emptied))
            too_small = clean.weakest_bags(result)
            if not too_small:
                break
            emptied |= too_small
        return self._collector(result).collect() if request.params.collect and result.senses else result

    def learn(self, request: Request, analysis: QueryAnalysis, selection: Selection) -> Result:
        """Train, then clean the bags and sort the results."""
        context, bags = self.context(request), selection.bags
        if context.packed:
            context.packed.check(request.params)
        classifier = self.train(request, analysis, bags)
        pictures = chain(analysis.results, analysis.tests, *(bag.pictures for bag in bags))
        predicted = clean.predict(context.features, analysis, classifier, pictures)
        predicted = filtered(request, context.loader, context.features, predicted)
        placed = selection.placed
        results = (
            replace(predicted[p.id], picture=p, sense=placed.get(p.id, predicted[p.id].sense)) for p in analysis.results
        )
        tests = [replace(predicted[p.id], picture=p) for p in analysis.tests]
        return Result(
            request,
            analysis,
            selection,
            classifier,
            senses=clean.clean(context.loader, bags, predicted, analysis.index, placed),
            results=tuple(results),
            tests=tuple(self.trial(request, analysis, bags, analysis.tests) if analysis.cross_validated else tests),
            skipped=analysis.skipped,
            notes=(*analysis.warnings, *analysis.label_warnings),
            missing=analysis.missing,
        )

    def completed(self, result: Result) -> Result:
        """With the pictures that a web search left for the export. Collecting has a goal of its own."""
        if not (result.analysis.deferred and result.senses) or result.request.params.collect:
            return result
        return self._collector(result).fetch_deferred()

    def _collector(self, result: Result) -> collect.Collector:
        context = self.context(result.request)
        return collect.Collector(context.searcher, context.loader, context.features, result)

    def trial(
        self, request: Request, analysis: QueryAnalysis, bags: Sequence[Bag], tests: Sequence[Picture]
    ) -> list[Prediction]:
        """Train on these bags and sort only these pictures, each by a classifier that has not learned from it."""
        features, predicted = self.context(request).features, dict[str, Prediction]()
        for rest, some in evaluate.folds(analysis.index, bags, tests):
            predicted |= clean.predict(features, analysis, self.train(request, analysis, rest), some)
        return [replace(predicted[p.id], picture=p) for p in tests]

    def classify(self, result: Result, hits: Sequence[Hit]) -> tuple[list[Prediction], tuple[Skipped, ...]]:
        """Sort the user's files, through the store."""
        context = self.context(replace(result.request, snapshot=None))  # an old snapshot would not notice a change
        pictures = context.loader.load(hits, "Reading the pictures to classify", files=True)
        stored, measured = self.store.pictures, context.measured.table(Kind.WHOLE) if context.measured else {}

        def sort(some: Sequence[Picture]) -> list[Prediction]:
            predicted = clean.predict(context.features, result.analysis, result.classifier, some, new=True)
            return [replace(predicted[picture.id], picture=picture) for picture in some]

        predictions = sort(pictures)
        if result.classifier:
            predictions = with_second_look(
                result.classifier,
                predictions,
                lambda picture: None if picture.id in measured else decode(stored.get(picture.id)),  # it needs no model
                lambda crops: sort([Picture(stored.put(crop), Hit("", "")) for crop in crops]),
            )
        if result.request.params.boxes == "detector":
            predictions = self.detector(result.request.source).boxed(predictions)
        return predictions, context.loader.skipped()

    def detector(self, source: str) -> Detector:
        return Detector(self.store, self.progress, self.source(source).measurements())

    def saliency(self, result: Result, pictures: Sequence[Picture]) -> Floats:
        """The class maps (pictures, senses, side, side) of stored pictures, for a result that has senses."""
        assert result.classifier
        _, output = localise.read_stored(self.context(result.request).features, result.classifier, pictures)
        return result.classifier.by_sense(output.maps)

    def context(self, request: Request) -> RunContext:
        return RunContext(self.store, self.options, self.encoders, request, self.progress, self.stored_only)

    def source(self, spec: str) -> PictureSource:
        return open_source(spec, self.options)

    def corrected(self, request: Request) -> Request:
        """With the user's stored corrections, after any that come in a pack."""
        follow_move(self.store, source := self.source(request.source), request.keyword)
        packed = run.request.corrections if (run := source.packed(request.keyword)) else ()
        return replace(request, corrections=(*packed, *self.store.history.corrections(source.name, request.keyword)))

    def with_gone_sources(self) -> "Pipeline":
        """For reading old searches, whose files may be gone. An app with `roots` cannot tell whose they were."""
        names = {each.source for each in self.store.searches.snapshots()} if self.options.roots is None else set()
        gone = {name: GoneSource(name) for name in names if is_gone(name)}
        return replace(self, options=replace(self.options, own_sources={**self.options.own_sources, **gone}))

    def search_again(self, request: Request) -> None:
        """Start a new snapshot, which the next run fills. The old one stays."""
        source = self.source(request.source)
        self.store.searches.snapshot(source.name, request.keyword, source.version(), again=True)


@dataclass
class Stages:
    """One request's stages, each computed when it is first asked for."""

    pipeline: Pipeline
    request: Request

    def perform(self, stage: str, inputs: Hashable, job: Callable[[Pipeline], T]) -> T:
        """Do a slow stage. The app does it in the background instead, once for all who bring the same inputs."""
        return job(self.pipeline)

    @cached_property
    def analysis(self) -> QueryAnalysis:
        inputs = analysis_inputs(self.request)

        def analyse(pipeline: Pipeline) -> QueryAnalysis:
            analysis = pipeline.analyse(inputs)
            select.select(analysis, self.request)  # here, so that a page never waits for the solver to load
            return analysis

        return self.perform("analysis", inputs, analyse)

    @cached_property
    def selection(self) -> Selection:
        return select.select(self.analysis, self.request)

    @cached_property
    def result(self) -> Result:
        request, analysis, selection = self.request, self.analysis, self.selection

        def learn(pipeline: Pipeline) -> Result:
            result = pipeline.learn_senses(request, analysis)
            if result.senses and result.complete and pipeline.keeps_history:
                pipeline.store.history.add_run(analysis.snapshot.id, request.settings(), result.names)
            return result

        inputs = analysis, training_inputs(request, selection)
        result = self.perform("result", inputs, learn)
        # Other values of alpha or beta may have led to these very senses first.
        trained_on = select.select(result.analysis, result.request)
        current = (result.analysis, training_inputs(result.request, trained_on)) == inputs
        if not current:
            return result
        return replace(result, request=request, selection=select.select(analysis, request, result.selection.emptied))
