"""The three stages of a run, and what each depends on. A changed setting repeats only the stages that read it.

Stage      Steps              Cost            Depends on
analysis   gather, analyse    slow, stored    the ANALYSIS parameters
selection  select             instant         the SELECT parameters and the corrections
result     localise, clean    quick, stored   the bags, and the other parameters
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from visdis.lazy import lazy_property
from visdis.params import Params
from visdis.pipeline.corrections.upgrade import store_anchors
from visdis.pipeline.steps.select import select
from visdis.types import Bag, Edit, QueryAnalysis, Request, Result, Selection

if TYPE_CHECKING:
    from visdis.pipeline import Pipeline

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


@dataclass
class Stages:
    """One request's stages, each computed when it is first asked for."""

    pipeline: "Pipeline"
    request: Request

    def perform(self, stage: str, inputs: Hashable, job: Callable[["Pipeline"], T]) -> T:
        """Do a slow stage. The app overrides this to work in the background, once for all equal inputs."""
        return job(self.pipeline)

    @lazy_property
    def analysis(self) -> QueryAnalysis:
        inputs = analysis_inputs(self.request)

        def job(pipeline: "Pipeline") -> QueryAnalysis:
            analysis = pipeline.analyse(inputs)
            select(analysis, self.request)  # here, so that a page never waits for the solver to load
            return analysis

        return self.perform("analysis", inputs, job)

    @lazy_property
    def selection(self) -> Selection:
        return select(self.analysis, self.request)

    @lazy_property
    def result(self) -> Result:
        request, analysis, selection = self.request, self.analysis, self.selection

        def job(pipeline: "Pipeline") -> Result:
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
