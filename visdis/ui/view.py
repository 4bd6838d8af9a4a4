"""A page's way to the pipeline's outcomes. Each property shows progress and ends the page until it has one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from visdis.images.palette import colours
from visdis.pipeline import Pipeline, Stages, training_inputs
from visdis.pipeline.select import select
from visdis.pipeline.workspace import cost_notice, most_calls
from visdis.sources.base import PictureSource
from visdis.types import Result, Selection
from visdis.ui import backend, work
from visdis.ui.text import count, plain

T = TypeVar("T")


@dataclass
class View(Stages):
    source: PictureSource
    top: DeltaGenerator  # the place for notices about the whole page
    _shown: set[str] = field(default_factory=set)

    @property
    def subject(self) -> tuple[str, str]:
        return self.request.source, self.request.keyword

    def perform(self, stage: str, inputs: Hashable, job: Callable[[Pipeline], T]) -> T:
        task = work.Task(stage, self.subject, (inputs, backend.source_version(self.request.source)))
        if not work.started(task) and (stage == "analysis" or self.request.params.collect):
            self.confirm_cost(most_calls(self.source, self.request))
        with self.top:
            outcome = work.outcome(task, job, stale_ok=True) or st.stop()
            if missing := [sentence for sentence in getattr(outcome, "missing", ()) if sentence not in self._shown]:
                self._shown.update(missing)
                st.warning(f"**This result is incomplete.** {plain(' '.join(missing))}", icon=":material/cloud_off:")
                st.button(
                    "Fetch what is missing",
                    key=f"fetch.{stage}",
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
                f"Waiting: {count(waiting, 'correction')} of yours, whose sense these settings do not give.",
                icon=":material/hourglass_empty:",
            )
        return selection

    @property
    def senses_found(self) -> Result:
        """The result, if it has a sense to show."""
        if not self.result.senses:
            st.info(plain(self.result.selection.explanation), icon=":material/search_off:")
            st.stop()
        return self.result

    @property
    def colours(self) -> dict[str | None, str]:
        return colours(self.result.names)

    def task(self, kind: str, *inputs: Hashable) -> work.Task:
        """The key of further work on the result."""
        result = self.result
        return work.Task(
            kind, self.subject, (result.analysis, training_inputs(result.request, result.selection), inputs)
        )

    def compute(self, kind: str, job: Callable[[Pipeline], T], *inputs: Hashable) -> T | None:
        return work.outcome(self.task(kind, *inputs), job)

    def confirm_cost(self, calls: int, source: PictureSource | None = None) -> None:
        """Ends the page until the user agrees to spend this much of a metered service's quota."""
        key = f"agreed.{self.subject}"
        if calls > st.session_state.get(key, 0):
            st.info(plain(cost_notice(source or self.source, calls)), icon=":material/toll:")
            st.button("Go ahead", type="primary", on_click=st.session_state.__setitem__, args=(key, calls))
            st.stop()
