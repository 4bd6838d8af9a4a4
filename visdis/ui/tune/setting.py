"""What one setting of the sliders gives, and how that differs from another's."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import streamlit as st

from visdis.evaluation.accuracy import Accuracy, aca, assess
from visdis.evaluation.settings import Relation
from visdis.params import TUNABLES, Params
from visdis.pipeline import Pipeline
from visdis.pipeline.stages import training_inputs
from visdis.pipeline.steps.select import select
from visdis.types import Bag, Picture, QueryAnalysis, Request, Selection
from visdis.ui.shared import work
from visdis.ui.shared.colours import Colours, sense_colours
from visdis.ui.shared.jobs import Pool
from visdis.ui.shared.text import listed
from visdis.ui.shared.view import View

SLIDERS = ("alpha", "beta", "top_n", "probes")
_CHANGE_SENTENCES = {
    "came": "{new} is new",
    "went": "{old} is gone",
    "merged": "{old} merged into {new}",
    "split": "{old} split into {new}",
    "regrouped": "{old} became {new}",
    "renamed": "{old} is now called {new}",
    "same": "The same senses",
}


@dataclass(frozen=True)
class Cleaning:
    """What training and cleaning add to a selection."""

    emptied: frozenset[str] = frozenset()  # the ids of the senses that keep too few pictures to stay
    kept: Mapping[str, list[Picture]] = field(default_factory=dict)  # by a sense's id
    accuracy: Accuracy | None = None


@dataclass(frozen=True)
class Setting:
    """The outcome of one setting. Until `is_cleaned`, `cleaning` is that of the setting before."""

    request: Request
    analysis: QueryAnalysis
    selection: Selection
    explanation: str
    colours: Colours
    cleaning: Cleaning
    is_current: bool  # whether the analysis is this setting's own, and no earlier one stands in
    is_cleaned: bool

    @property
    def params(self) -> Params:
        return self.request.params

    @property
    def largest_first(self) -> list[Bag]:
        """The senses by their number of pictures."""
        return sorted(self.selection.bags, key=lambda bag: len(bag.pictures), reverse=True)


def read(view: View) -> Setting:
    """Return a view's outcome at once. Cleaning, which can remove a sense, runs in the background."""
    cleaning = _cleaning(view) if view.is_current else None
    is_cleaned = cleaning is not None
    key = f"tune.cleaning.{view.role}"
    if cleaning is None:
        # The last cleaning is the best guess, and spares the page a sense that shows only for a moment.
        subject, last = st.session_state.get(key, (None, None))
        cleaning = last if subject == view.subject else Cleaning()
    st.session_state[key] = view.subject, cleaning
    selection = select(view.analysis, view.request, cleaning.emptied) if cleaning.emptied else view.selection
    colours = sense_colours(view.analysis, selection.bags)
    explanation = view.explanation(selection)
    return Setting(view.request, view.analysis, selection, explanation, colours, cleaning, view.is_current, is_cleaned)


def _cleaning(view: View) -> Cleaning | None:
    request, analysis = view.request.but(collect=0), view.analysis

    def clean(pipeline: Pipeline) -> Cleaning:
        result = pipeline.learn_senses(request, analysis)
        kept = {sense.id: [member.picture for member in sense.kept] for sense in result.senses}
        accuracy = aca(result)
        if result.senses and not accuracy:
            accuracy = assess(pipeline, request, analysis, result.selection.bags)
        return Cleaning(result.selection.emptied, kept, accuracy)

    task = work.Task(f"{view.role}cleaning", view.subject, (analysis, training_inputs(request, view.selection)))
    pool: Pool = "slow" if request.params.training == "finetune" else "quick"
    return work.extra(task, clean, pool)


def before_last_move(now: Setting) -> Setting | None:
    """Return the setting from which the user moved a slider to this one, if nothing else has changed since."""
    last, before = st.session_state.get("tune.moves", (None, None))
    if last is None or _without_sliders(last.request) != _without_sliders(now.request):
        before = None
    elif not now.is_current:
        return None
    elif last.params != now.params:
        before = last
    st.session_state["tune.moves"] = (now if now.is_current else None), before
    return before


def _without_sliders(request: Request) -> Request:
    return replace(request, params=request.params.but(**Params().pick(*SLIDERS)))


def describe(params: Params) -> str:
    """Return the sliders' values, as in "α 0.6, β 30, N 30, I(tq) 5"."""
    return ", ".join(f"{TUNABLES[name].symbol} {getattr(params, name):g}" for name in SLIDERS)


def describe_move(before: Params, now: Params) -> str:
    """Return the sliders that differ, as in "α 0.6 → 0.7"."""
    moves = []
    for name, value in now.changes(before).items():
        moves.append(f"{TUNABLES[name].symbol} {getattr(before, name):g} → {value:g}")
    return ", ".join(moves)


def describe_change(relation: Relation) -> str:
    """Return a sentence on what became of some senses, without its full stop."""
    old = listed([f"“{bag.name}”" for bag in relation.old])
    new = listed([f"“{bag.name}”" for bag in relation.new])
    return _CHANGE_SENTENCES[relation.kind].format(old=old, new=new)
