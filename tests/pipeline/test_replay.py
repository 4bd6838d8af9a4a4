"""Any sequence of corrections and undos gives what the remaining corrections give when they are made afresh."""

from dataclasses import dataclass, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visdis.errors import VisdisError
from visdis.pipeline.corrections.edits import anchored, placing, renaming, splitting
from visdis.pipeline.stages import Stages
from visdis.pipeline.steps.select import select
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.types import Correction, Edit

KINDS = ("rename", "merge", "merge", "drop", "split", "split", "force", "place", "drop picture", "undo", "undo", "undo")
STEPS = st.lists(st.tuples(st.sampled_from(KINDS), st.integers(0, 20), st.integers(0, 20)), min_size=4, max_size=9)


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    pipeline = open_pipeline(tmp_path_factory.mktemp("sample"))
    return Stages(pipeline, make_request(pipeline, "ball", alpha=0.7))


@dataclass(frozen=True)
class Action:
    """What the user meant. A sense goes by the query that it was first known by, whatever has joined it since."""

    kind: str
    senses: tuple = ()
    value: object = None


class User:
    """Keeps its own account of who is who, with no anchors."""

    def __init__(self, stages):
        self.stages, self.log = stages, []
        self.known = {("found", bag.queries): bag.queries for bag in stages.selection.bags}

    @property
    def selection(self):
        return select(self.stages.analysis, replace(self.stages.request, corrections=tuple(self.log)))

    def bag(self, sense):
        """None if it was never made, was dropped, or has lost all of its queries to later senses."""
        later = list(self.known)[list(self.known).index(sense) + 1 :] if sense in self.known else ()
        own = set(self.known.get(sense, ())) - {query for other in later for query in self.known[other]}
        return next((bag for bag in self.selection.bags if own & set(bag.queries)), None)

    def do(self, action):
        """Whether it could be done."""
        bags, selection, analysis = list(map(self.bag, action.senses)), self.selection, self.stages.analysis
        if not all(bags):
            return False
        names = [bag.name for bag in bags]
        try:
            self.log += {
                "rename": lambda: [renaming(selection, *names, action.value)],
                "merge": lambda: [anchored(selection, Correction(Edit.MERGE, *names))],
                "drop": lambda: [anchored(selection, Correction(Edit.DROP_SENSE, *names))],
                "split": lambda: [splitting(analysis, " ".join(action.value), action.value)],
                "force": lambda: [Correction(Edit.FORCE, *action.value)],
                "place": lambda: placing(selection, [action.value], *names),
                "drop picture": lambda: [Correction(Edit.DROP_PICTURE, action.value)],
            }[action.kind]()
        except VisdisError:
            return False
        if action.kind in ("split", "force"):
            self.known[action.kind, action.value] = action.value
        return True

    def choose(self, kind, first, second, done):
        guests = {action.senses[0] for action in done if action.kind == "merge"}
        senses = [sense for sense in self.known if sense not in guests and self.bag(sense)]
        analysis, made = (
            self.stages.analysis,
            {q for (how, _), some in self.known.items() if how != "found" for q in some},
        )
        if not senses:
            return None
        one, other = senses[first % len(senses)], senses[second % len(senses)]
        if kind == "split":
            looks = [look.queries for bag in self.stages.selection.bags for look in bag.subclusters[1:]]
            looks = [queries for queries in looks if not made & set(queries)]
            return Action(kind, (), looks[first % len(looks)]) if looks else None
        if kind == "force":
            selected = made | {query for bag in self.stages.selection.bags for query in bag.queries}
            left = [query.text for query in analysis.top if query.text not in selected]
            return Action(kind, (), (left[first % len(left)],)) if left else None
        value = f"name {second % 3}" if kind == "rename" else analysis.results[second % 4].id
        return Action(kind, {"merge": (one, other), "drop picture": ()}.get(kind, (one,)), value)


def outcome(user):
    selection = user.selection
    return {(bag.name, frozenset(bag.queries), frozenset(bag.pictures)) for bag in selection.bags}, selection.placed


@settings(derandomize=True, max_examples=60, deadline=None)
@given(STEPS)
def test_undoing_equals_never_having_done(ball, steps):
    user, done = User(ball), []
    for kind, first, second in steps:
        if kind == "undo" and done:
            log = user.log
            del log[first % len(done)], done[first % len(done)]
            user = User(ball)
            for action in done:
                user.do(action)
            afresh, user.log = outcome(user), log
            assert outcome(user) == afresh
        elif kind != "undo" and (action := user.choose(kind, first, second, done)) and user.do(action):
            done.append(action)


@pytest.mark.parametrize("kind", ["rename", "place", "drop"])
def test_undoing_a_merge_parts_the_senses_whatever_was_done_to_them_since(ball, kind):
    user = User(ball)
    guest, host = list(user.known)[:2]
    user.do(Action("merge", (guest, host)))
    user.do(Action(kind, (host,), "mine" if kind == "rename" else ball.analysis.results[0].id))
    del user.log[0]
    queries = {bag.queries for bag in user.selection.bags}
    assert guest[1] in queries and (host[1] in queries) == (kind != "drop")


def test_a_sense_cannot_be_merged_into_itself(ball):
    with pytest.raises(VisdisError, match="into itself"):
        anchored(ball.selection, Correction(Edit.MERGE, *[ball.selection.bags[0].name] * 2))
