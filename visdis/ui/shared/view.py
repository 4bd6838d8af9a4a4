"""A page's way to the pipeline's outcomes. Each property shows progress and ends the page until it has one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from visdis.evaluation.ranges import Analyses
from visdis.pipeline import Pipeline, Stages, analysis_inputs, training_inputs
from visdis.pipeline.steps.select import select
from visdis.pipeline.workspace import cost_notice, make_request, most_calls, starting_params
from visdis.progress import Progress
from visdis.sources.base import PictureSource
from visdis.sources.files.collection import embedding_time_notice
from visdis.types import Edit, QueryAnalysis, Request, Result, Selection
from visdis.ui.shared import backend, work
from visdis.ui.shared.colouring import colours_of
from visdis.ui.shared.text import count, plain

T = TypeVar("T")

_PREPARED = 8  # keywords


@dataclass
class View(Stages):
    source: PictureSource
    top: DeltaGenerator  # the place for notices about the whole page
    role: str = ""
    _shown: set[str] = field(default_factory=set)
    _outdated: bool = field(default=False, init=False)

    @property
    def subject(self) -> tuple[str, str]:
        return self.request.source, self.request.keyword

    @property
    def needs_model(self) -> bool:
        measured = self.source.measurements()
        return not measured or measured.models.backbone != self.request.params.backbone

    @property
    def is_current(self) -> bool:
        """Whether what it has given so far is for these settings, and no earlier outcome stands in."""
        return bool(self.analysis) and not self._outdated

    @cached_property
    def analyses(self) -> Analyses:
        version = backend.source_version(self.request.source)
        return backend.analyses(self.pipeline.store.folder, self.subject, version)

    def perform(self, stage: str, inputs: Hashable, job: Callable[[Pipeline], T]) -> T:
        task = work.Task(self.role + stage, self.subject, (inputs, backend.source_version(self.request.source)))
        if not work.started(task) and (stage == "analysis" or self.request.params.collect):
            self.confirm_cost(most_calls(self.source, self.request))
            self._confirm_time()
        params = self.request.params
        slow = self.needs_model if stage == "analysis" else params.training == "finetune" or params.collect > 0
        held: Any = self.analyses.get(analysis_inputs(self.request)) if stage == "analysis" else None
        with self.top:
            outcome = work.outcome(task, (lambda _: held) if held else job, stale_ok=True, slow=slow) or st.stop()
            self._outdated |= not work.is_done(task)
            if missing := [sentence for sentence in getattr(outcome, "missing", ()) if sentence not in self._shown]:
                self._shown.update(missing)
                st.warning(f"**This result is incomplete.** {plain(' '.join(missing))}", icon=":material/cloud_off:")
                st.button(
                    "Fetch what is missing",
                    key=f"fetch.{self.role}{stage}",
                    type="primary",
                    on_click=work.start_afresh,
                    args=(self.subject,),
                )
        return outcome

    @cached_property
    def selection(self) -> Selection:
        selection = select(self.analysis, self.request)
        if waiting := len(self.request.corrections) - len(selection.applied):
            self.top.info(
                f"Waiting: {count(waiting, 'correction')} whose sense these settings do not give.",
                icon=":material/hourglass_empty:",
            )
        return selection

    @property
    def why_no_senses(self) -> str:
        if any(self.request.corrections[place].edit == Edit.DROP_SENSE for place in self.selection.applied):
            return "You have dropped every sense. Undo that under the corrections, in the sidebar."
        return self.selection.explanation

    def require_senses(self) -> Result:
        """The result, if it has a sense to show."""
        if not self.result.senses:
            st.info(plain(self.why_no_senses), icon=":material/search_off:")
            st.stop()
        return self.result

    @property
    def colours(self) -> dict[str | None, str]:
        return colours_of(self.subject, self.result.selection.bags)

    def task(self, kind: str, *inputs: Hashable) -> work.Task:
        """The key of further work on the result."""
        result = self.result
        return work.Task(
            kind, self.subject, (result.analysis, training_inputs(result.request, result.selection), inputs)
        )

    def compute(self, kind: str, job: Callable[[Pipeline], T], *inputs: Hashable, slow: bool = False) -> T | None:
        return work.outcome(self.task(kind, *inputs), job, slow=slow)

    def prepare_others(self) -> None:
        """Computes the other keywords of the sample or a pack in the background, so that switching is instant."""
        if (
            self.needs_model
            or self.request.corrections
            or self.request.params != starting_params(self.source, self.request.keyword)
        ):
            return
        name, version, jobs = self.request.source, backend.source_version(self.request.source), backend.jobs()

        def prepare(pipeline: Pipeline) -> None:
            for keyword in self.source.keywords()[:_PREPARED]:
                request = make_request(pipeline, keyword, name)
                inputs = analysis_inputs(request)
                key = work.Task("analysis", (name, keyword), (inputs, version)), pipeline.store.folder
                job = jobs.get(key, partial(_analyse, pipeline, inputs))
                if job.wait() and job.succeeded:
                    pipeline.learn(request, job.value, select(job.value, request))

        work.in_background(work.Task("prepare", (name, ""), version), prepare)

    def under(self, request: Request) -> "View":
        """The same page with other settings. What it computes does not displace the page's own."""
        return replace(self, request=request, role="pinned ")

    def _confirm_time(self) -> None:
        """Ends the page until the user agrees to have a large folder of pictures alone embedded."""
        key = f"patient.{self.subject}"
        if self.source.live or self.source.measurements() or key in st.session_state:
            return
        with st.spinner("Reading the source"):
            context = self.pipeline.open(self.request)
            unseen = context.reading.unseen if context.searcher.is_new else 0
        if unseen:
            st.info(
                plain(f"Read as {context.reading.summary}. {embedding_time_notice(unseen)}"), icon=":material/schedule:"
            )
            st.button("Go ahead", type="primary", on_click=st.session_state.__setitem__, args=(key, True))
            st.stop()

    def confirm_cost(self, calls: int, source: PictureSource | None = None) -> None:
        """Ends the page until the user agrees to spend this much of a metered service's quota."""
        key = f"agreed.{self.subject}"
        if calls > st.session_state.get(key, 0):
            st.info(plain(cost_notice(source or self.source, calls)), icon=":material/toll:")
            st.button("Go ahead", type="primary", on_click=st.session_state.__setitem__, args=(key, calls))
            st.stop()


def _analyse(pipeline: Pipeline, inputs: Request, progress: Progress) -> QueryAnalysis:
    return replace(pipeline, progress=progress).analyse(inputs)
