"""A page's way to the pipeline's outcomes. Each property shows progress and ends the page until it has one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TypeVar

import streamlit as st

from visdis.look import colours
from visdis.pipeline import Pipeline, learn_part, survey_part
from visdis.request import Request
from visdis.result import Result
from visdis.sources.base import PictureSource
from visdis.survey import Selection, Survey
from visdis.ui import backend, work
from visdis.ui.text import plain
from visdis.workspace import most_calls

T = TypeVar("T")


@dataclass
class View:
    request: Request
    source: PictureSource

    @property
    def subject(self) -> tuple[str, str]:
        return self.request.source, self.request.keyword

    @cached_property
    def survey(self) -> Survey:
        asked = survey_part(self.request)
        task = work.Task("survey", self.subject, (asked, backend.source_version(asked.source)))
        if not work.started(task):
            self.confirm_cost(most_calls(self.source, asked))

        def measure(pipeline: Pipeline) -> Survey:
            survey = pipeline.survey(asked)
            _selection(survey, self.request)  # here, so that the page never waits for the solver to load
            return survey

        return work.outcome(task, measure, stale_ok=True) or st.stop()

    @cached_property
    def selection(self) -> Selection:
        return _selection(self.survey, self.request)

    @cached_property
    def result(self) -> Result:
        request, survey, selection = self.request, self.survey, self.selection

        def learn(pipeline: Pipeline) -> Result:
            result = pipeline.learn(request, survey, selection)
            pipeline.remember(result)
            return result

        task = work.Task("learn", self.subject, (survey, learn_part(request, selection)))
        if request.params.collect and not work.started(task):
            self.confirm_cost(most_calls(self.source, request))
        result = work.outcome(task, learn, stale_ok=True) or st.stop()
        # Other values of alpha or beta may have led to these very senses first.
        current = (result.survey, learn_part(result.request, result.selection)) == task.inputs
        return replace(result, request=request, selection=selection) if current else result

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
        return work.Task(kind, self.subject, (result.survey, learn_part(result.request, result.selection), inputs))

    def compute(self, kind: str, job: Callable[[Pipeline], T], *inputs: Hashable) -> T | None:
        return work.outcome(self.task(kind, *inputs), job)

    def confirm_cost(self, calls: int) -> None:
        """Ends the page until the user agrees to spend this much of a metered service's quota."""
        key = f"agreed.{self.subject}"
        if calls > st.session_state.get(key, 0):
            st.info(
                f"This may cost up to {calls} calls of your quota. What is stored costs nothing.",
                icon=":material/toll:",
            )
            st.button("Go ahead", type="primary", on_click=st.session_state.__setitem__, args=(key, calls))
            st.stop()


@lru_cache(maxsize=64)
def _selection(survey: Survey, request: Request) -> Selection:
    return backend.pipeline().select(request, survey)
