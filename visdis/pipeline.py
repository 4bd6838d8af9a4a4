"""The order of the steps, and what each depends on.

survey   search, discover, match, distinguish   slow and stored    SURVEY parameters
select   the senses and their bags              instant            alpha, beta, lambda, gamma, ...
learn    SGN, DMIL, cleaning, sorting           quick and stored   the bags, and the remaining parameters
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from visdis.classifier import Classifier
from visdis.method.similarity import Floats
from visdis.model import Bag, Edit, Hit, Picture, Progress, Sense, Skipped, Verdict, silent
from visdis.params import Params
from visdis.request import Request
from visdis.result import Result
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.catalogue import open_source
from visdis.steps import learn, measure
from visdis.steps.choose import choose
from visdis.steps.clean import clean
from visdis.steps.collect import collect
from visdis.steps.corrections import correct_pictures, placements
from visdis.steps.harvest import Harvest
from visdis.store import Store
from visdis.survey import Index, Selection, Survey

SURVEY = ("backbone", "results", "candidates", "probes", "match", "top_n", "pictures", "seed")
SELECT = ("alpha", "beta", "lam", "gamma", "selection", "min_share", "coherence", "mixtures", "aliases", "groups")


def survey_part(request: Request) -> Request:
    """What is left of a request without all that its survey does not depend on."""
    params = Params(**request.params.pick(*SURVEY))
    return replace(request, params=params, corrections=request.edits(Edit.FORCE, Edit.LABEL))


def learn_part(request: Request, selection: Selection) -> tuple[Request, tuple[Bag, ...]]:
    """Equal for all requests that lead to the same senses and the same verdicts."""
    return request.but(**Params().pick(*SELECT)), selection.bags


@dataclass(frozen=True)
class Pipeline:
    store: Store
    options: SourceOptions
    progress: Progress = silent

    def source(self, spec: str) -> PictureSource:
        return open_source(spec, self.options)

    def corrected(self, request: Request) -> Request:
        """With the user's stored corrections."""
        name = self.source(request.source).name
        return replace(request, corrections=self.store.history.corrections(name, request.keyword))

    def search_again(self, request: Request) -> None:
        """Start a new snapshot, which the next run fills. The old one stays."""
        source = self.source(request.source)
        self.store.searches.snapshot(source.name, request.keyword, source.version(), again=True)

    def run(self, request: Request) -> Result:
        survey = self.survey(request)
        result = self.learn(request, survey, self.select(request, survey))
        self.remember(result)
        return result

    def remember(self, result: Result) -> None:
        self.store.history.add_run(result.survey.snapshot.id, result.request.settings(), result.names)

    def survey(self, request: Request) -> Survey:
        harvest, params = self._harvest(request), request.params
        labels = measure.labels_of(harvest)  # first, so that a wrong path costs no search
        results = harvest.search([request.keyword], params.results)[request.keyword]
        found, warnings = measure.discover(harvest, results)
        candidates = found[: max(params.candidates, len(request.senses), len(request.queries))]
        if not results and (results := measure.stand_in(harvest, candidates)):
            warnings.append(
                f"The source has no results for “{request.keyword}” itself, so its queries' pictures stand in."
            )
        known = measure.labelled(harvest, labels, harvest.load(results, "Reading the keyword's results"))
        matching = measure.match_queries(harvest, results, candidates, known)
        bags = measure.fetch_bags(harvest, matching.queries)
        survey = measure.distinguish(harvest, results, matching, bags, known)
        return replace(survey, discovered=len(found), warnings=tuple(warnings))

    def select(self, request: Request, survey: Survey) -> Selection:
        return choose(survey, request)

    def learn(self, request: Request, survey: Survey, selection: Selection) -> Result:
        bags, tests = selection.bags, [picture for picture, _ in survey.labels]
        classifier = learn.train(self.store, survey, bags, request, self.progress) if bags else None
        verdicts = self._judge(survey, classifier, chain(survey.results, tests, *(bag.pictures for bag in bags)))
        placed = placements(bags, request.corrections)
        result = Result(
            request,
            survey,
            selection,
            classifier,
            senses=clean(bags, verdicts, survey.index.row, placed),
            results=tuple(
                replace(verdicts[p.id], picture=p, sense=placed.get(p.id, verdicts[p.id].sense)) for p in survey.results
            ),
            tests=tuple(replace(verdicts[p.id], picture=p) for p in tests),
            skipped=survey.skipped,
            warnings=survey.warnings,
        )
        return self._collect(result, verdicts) if request.params.collect and bags else result

    def trial(self, request: Request, survey: Survey, bags: Sequence[Bag], tests: Sequence[Picture]) -> list[Verdict]:
        """Train on these bags and judge only these pictures, which is all that scoring a setting needs."""
        classifier = learn.train(self.store, survey, bags, request, self.progress) if bags else None
        verdicts = self._judge(survey, classifier, tests)
        return [replace(verdicts[p.id], picture=p) for p in tests]

    def classify(self, result: Result, hits: Sequence[Hit]) -> tuple[list[Verdict], tuple[Skipped, ...]]:
        """Sort other pictures, through the store."""
        harvest = self._harvest(replace(result.request, snapshot=None))  # an old snapshot would not notice a change
        pictures = harvest.load(hits, "Reading the pictures to classify")
        verdicts = self._judge(result.survey, result.classifier, pictures)
        return [replace(verdicts[p.id], picture=p) for p in pictures], harvest.skipped()

    def saliency(self, result: Result, pictures: Sequence[Picture]) -> Floats:
        """The class maps (pictures, senses, side, side) of stored pictures, for a result that has senses."""
        assert result.classifier
        return learn.read(self.store, result.survey.model, result.classifier, pictures)[1].maps

    def _harvest(self, request: Request) -> Harvest:
        return Harvest(self.store, self.options, request, self.progress)

    def _judge(self, survey: Survey, classifier: Classifier | None, pictures: Iterable[Picture]) -> dict[str, Verdict]:
        distinct = list({picture.id: picture for picture in pictures}.values())
        if classifier is None:
            return {picture.id: Verdict(picture, None, None, 0.0, None) for picture in distinct}
        return {v.picture.id: v for v in learn.judge(self.store, survey, classifier, distinct, self.progress)}

    def _collect(self, result: Result, verdicts: dict[str, Verdict]) -> Result:
        request, survey = result.request, result.survey
        harvest, tests = self._harvest(request), [picture for picture, _ in survey.labels]
        placed = placements(result.selection.bags, request.corrections)

        def sift(bags: Sequence[Bag]) -> tuple[Sense, ...]:
            pool = {picture.id: picture for bag in bags for picture in bag.pictures}
            verdicts.update(self._judge(survey, result.classifier, (p for p in pool.values() if p.id not in verdicts)))
            pictures = [*tests, *pool.values()]
            index = Index.of(pictures, self.store.computed.vectors(survey.model, (p.id for p in pictures)))
            held_out = set(index.rows(tests))
            bags = correct_pictures(bags, pool, request.corrections)
            bags = [replace(b, pictures=tuple(p for p in b.pictures if index.row[p.id] not in held_out)) for b in bags]
            return clean(bags, verdicts, index.row, placed)

        bags, notes = collect(harvest, survey, result.selection.bags, sift)
        skipped = tuple(dict.fromkeys((*result.skipped, *harvest.skipped())))
        return replace(result, senses=sift(bags), skipped=skipped, warnings=(*result.warnings, *notes))
