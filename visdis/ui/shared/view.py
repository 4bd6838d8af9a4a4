"""A page's access to the run that the URL names."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from visdis.evaluation.accuracy import Accuracy, assess
from visdis.evaluation.ranges import Analyses
from visdis.pipeline import Pipeline
from visdis.pipeline.stages import Stages, analysis_inputs, training_inputs
from visdis.pipeline.steps.select import select
from visdis.pipeline.workspace import cost_notice, make_request, most_calls, starting_params
from visdis.sources.base import PictureSource
from visdis.sources.files.collection import embedding_time_notice
from visdis.types import Edit, QueryAnalysis, Request, Result, Selection
from visdis.ui.shared import backend, work
from visdis.ui.shared.colours import Colours, sense_colours
from visdis.ui.shared.jobs import Job
from visdis.ui.shared.text import count, plain

T = TypeVar("T")

_MAX_PREPARED_KEYWORDS = 8
_ADVICE_FOR_THE_APP = {
    "Name what you mean with --add.": "You can add what you mean on the Senses page.",
    "Describe it with --lexicon or --llm.": "You can add what you mean on the Senses page.",
}


@dataclass
class View(Stages):
    """The stages of one run. Reading `analysis` or `result` shows progress, and ends the page until there is one."""

    source: PictureSource
    notices: DeltaGenerator  # where progress, and notices about the whole page, are shown
    role: str = ""  # tells the jobs of a second run on the page from those of the first
    _shown_faults: set[str] = field(default_factory=set)
    _is_stale: bool = field(default=False, init=False)

    @property
    def subject(self) -> tuple[str, str]:
        return self.request.source, self.request.keyword

    @property
    def needs_model(self) -> bool:
        """Whether the run embeds pictures, which it does unless their embeddings come with the source."""
        return self.source.embedded_with() != self.request.params.backbone

    @property
    def is_current(self) -> bool:
        """Whether what the view has given so far is for these settings, with no earlier outcome standing in."""
        return bool(self.analysis) and not self._is_stale

    @cached_property
    def analyses(self) -> Analyses:
        """The analyses of this search under other settings that are in memory."""
        version = backend.source_version(self.request.source)
        return backend.analyses(self.pipeline.store.folder, self.subject, version)

    def perform(self, stage: str, inputs: Hashable, job: Callable[[Pipeline], T]) -> T:
        """Do a slow stage in the background, once for all sessions that bring the same inputs."""
        params = self.request.params
        task = work.Task(self.role + stage, self.subject, (inputs, backend.source_version(self.request.source)))
        in_memory: Any = None
        if stage == "analysis":
            in_memory = self.analyses.get(analysis_inputs(self.request))
            is_slow = self.needs_model and not in_memory
        else:
            is_slow = params.training == "finetune" or params.collect > 0

        with self.notices:
            may_search = stage == "analysis" or params.collect
            if may_search and not in_memory and not work.is_started(task):
                self.confirm_cost(most_calls(self.source, self.request))
                self._confirm_embedding_time()
            outcome = work.outcome(task, lambda pipeline: in_memory or job(pipeline), stale_ok=True, slow=is_slow)
            if outcome is None:
                st.stop()
            self._is_stale |= not work.is_done(task)
            self._show_missing(stage, getattr(outcome, "missing", ()))
        return outcome

    def _show_missing(self, stage: str, faults: tuple[str, ...]) -> None:
        new_faults = [fault for fault in faults if fault not in self._shown_faults]
        if not new_faults:
            return
        self._shown_faults.update(new_faults)
        st.warning(f"**This result is incomplete.** {plain(' '.join(new_faults))}", icon=":material/cloud_off:")
        key = f"fetch.{self.role}{stage}"
        st.button("Fetch what is missing", key, type="primary", on_click=work.start_afresh, args=(self.subject,))

    @cached_property
    def selection(self) -> Selection:
        """The senses before cleaning, which can still remove one."""
        selection = select(self.analysis, self.request)
        waiting = len(self.request.corrections) - len(selection.applied)
        if waiting and not self.role:
            notice = f"Waiting: {count(waiting, 'correction')} whose sense these settings do not give."
            self.notices.info(notice, icon=":material/hourglass_empty:")
        return selection

    def explanation(self, selection: Selection) -> str:
        """Return a sentence or two on how many senses there are, or on why there is none."""
        applied_edits = [self.request.corrections[index].edit for index in selection.applied]
        if not selection.bags and Edit.DROP_SENSE in applied_edits:
            return "You have dropped every sense. Undo that under the corrections, in the sidebar."
        text = selection.explanation
        for for_the_command_line, for_the_app in _ADVICE_FOR_THE_APP.items():
            text = text.replace(for_the_command_line, for_the_app)
        return text

    def require_senses(self) -> Result:
        """Return the result. If it has no sense, say why and end the page."""
        if not self.result.senses:
            st.info(plain(self.explanation(self.result.selection)), icon=":material/search_off:")
            st.stop()
        return self.result

    @cached_property
    def colours(self) -> Colours:
        return sense_colours(self.result.analysis, self.result.selection.bags)

    def task(self, kind: str, *inputs: Hashable) -> work.Task:
        """Return the key of further work on the result."""
        result = self.result
        trained_on = training_inputs(result.request, result.selection)
        return work.Task(kind, self.subject, (result.analysis, trained_on, inputs))

    def compute(self, kind: str, job: Callable[[Pipeline], T], *inputs: Hashable, slow: bool = False) -> T | None:
        """Return the outcome of further work on the result, or None while it shows progress."""
        return work.outcome(self.task(kind, *inputs), job, slow=slow)

    def accuracy(self) -> Accuracy | None:
        """Return the result's accuracy, or None if there is nothing to measure. End the page until that is known."""
        result = self.result

        def measure(pipeline: Pipeline) -> tuple[Accuracy | None]:
            return (assess(pipeline, result.request, result.analysis, result.selection.bags),)

        measured = self.compute("accuracy", measure)
        if measured is None:
            st.stop()
        return measured[0]

    def prepare_other_keywords(self) -> None:
        """Compute the other keywords of an embedded source in the background, so that switching is instant."""
        is_changed = self.request.params != starting_params(self.source, self.request.keyword)
        if self.needs_model or self.request.corrections or is_changed:
            return
        source = self.request.source
        version, jobs = backend.source_version(source), backend.jobs()

        def prepare(pipeline: Pipeline) -> None:
            for keyword in self.source.keywords()[:_MAX_PREPARED_KEYWORDS]:
                request = make_request(pipeline, keyword, source)
                inputs = analysis_inputs(request)
                task = work.Task("analysis", (source, keyword), (inputs, version))
                job = jobs.get((task, pipeline.store.folder), partial(_analyse, pipeline, inputs))
                if job.wait() and job.succeeded:
                    pipeline.learn_senses(request, job.value)

        work.in_background(work.Task("prepare", (source, ""), version), prepare)

    def with_request(self, request: Request, role: str) -> "View":
        """Return a view of the same search under other settings, whose jobs do not displace this one's."""
        return replace(self, request=request, role=role)

    def _confirm_embedding_time(self) -> None:
        """End the page until the user agrees to have a large folder without captions embedded."""
        key = f"patient.{self.subject}"
        if self.source.live or self.source.embedded_with() or key in st.session_state:
            return
        with st.spinner("Reading the source"):
            context = self.pipeline.open(self.request)
            unseen = context.reading.unseen if context.searcher.is_new else 0
        if unseen:
            notice = f"Read as {context.reading.summary}. {embedding_time_notice(unseen)}"
            st.info(plain(notice), icon=":material/schedule:")
            st.button("Go ahead", type="primary", on_click=st.session_state.update, args=({key: True},))
            st.stop()

    def confirm_cost(self, calls: int, source: PictureSource | None = None) -> None:
        """End the page until the user agrees to spend this many calls of a metered service's quota."""
        key = f"agreed.{self.subject}"
        if calls > st.session_state.get(key, 0):
            st.info(plain(cost_notice(source or self.source, calls)), icon=":material/toll:")
            st.button("Go ahead", type="primary", on_click=st.session_state.update, args=({key: calls},))
            st.stop()


def _analyse(pipeline: Pipeline, inputs: Request, job: Job[QueryAnalysis]) -> QueryAnalysis:
    return replace(pipeline, progress=job.report).analyse(inputs)
