import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.model.clouds import examples
from tests.pipeline.results import run
from visdis.evaluation.accuracy import ACA, AGREEMENT, Accuracy, Answer, aca, assess
from visdis.model.evaluate import labels_by_vote
from visdis.pipeline import Pipeline

labels = st.lists(st.sampled_from("abc"), min_size=1, max_size=30)


def accuracy(truths, given):
    return Accuracy(ACA, tuple(Answer(None, *pair) for pair in zip(truths, given, strict=True)), 2)


def test_senses_are_tied_to_labels_whatever_their_names():
    senses = ["fruit bat"] * 4 + ["vampire bat"] * 4 + ["animal"] * 6 + [None]
    truths = ["animal"] * 8 + ["club"] * 7
    assert labels_by_vote(truths, senses, range(15)) == [*truths[:14], None]


@examples(50)
@given(labels, st.integers(1, 3))
def test_a_sense_for_each_picture_earns_nothing_even_with_copies(truths, copies):
    pictures = list(range(len(truths))) * copies
    assert set(labels_by_vote(truths * copies, list(map(str, pictures)), pictures)) == {None}


def test_guessing_scores_chance_however_many_senses_there_are():
    rng, truths = np.random.default_rng(0), ["a", "b"] * 100
    guesses = [rng.integers(0, 20, 200).astype(str) for _ in range(40)]
    scores = [accuracy(truths, labels_by_vote(truths, senses, range(200))).value for senses in guesses]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.03)  # tying on the scored half would give 0.62


def test_each_label_weighs_the_same_and_one_without_a_sense_scores_zero():
    truths = ["a"] * 18 + ["b"] * 2
    assert accuracy(truths, labels_by_vote(truths, ["only"] * 20, range(20))).value == 0.5


@examples(25)
@given(labels, st.randoms(use_true_random=False))
def test_the_interval_holds_the_value_and_has_width(truths, random):
    scored = accuracy(truths, [random.choice("ab") for _ in truths])
    low, high = scored.interval
    assert 0 <= low <= scored.value <= high <= 1 and low < high


def test_aca_falls_with_a_missing_sense(pipeline, table):
    labels = table.with_name("labels.csv")
    whole, short = (run(pipeline, table, labels=labels, senses=senses) for senses in ([], ["ring shape", "grid shape"]))
    assert aca(whole).value == 1 and aca(short).value <= 2 / 3
    assert assess(pipeline, short.request, short.analysis, short.selection.bags).counts == aca(short).counts


def test_without_labels_agreement_is_scored_on_pictures_that_were_not_trained_on(pipeline, shape):
    trained = []

    class Watched(Pipeline):
        def trial(self, request, analysis, bags, tests):
            trained.extend(picture.id for bag in bags for picture in bag.pictures)
            return super().trial(request, analysis, bags, tests)

    result = pipeline.run(shape)
    scored = assess(Watched(pipeline.store, pipeline.options), shape, result.analysis, result.selection.bags)
    assert (aca(result), scored.name) == (None, AGREEMENT)
    assert scored.value > 0.8
    assert trained and not set(trained) & {answer.prediction.picture.id for answer in scored.answers}
    assert assess(pipeline, shape, result.analysis, result.selection.bags[:1]) is None
