"""How the reproduction turns answers into verdicts, and that its page says what was measured."""

from pathlib import Path

import pytest

from benchmarks.reproduction.__main__ import table
from benchmarks.reproduction.verdicts import Score, is_stable, last_is_best
from visdis.evaluation.claims import read_claims


def wrong_on(numbers):
    return Score.of((number % 2, number not in numbers) for number in range(200))


@pytest.mark.parametrize(
    ("rival", "own", "word"),
    [
        (range(40), range(30), "holds"),  # the intervals overlap, but it wins on every picture where they differ
        (range(40), range(40, 78), "cannot tell"),
        (range(30), range(40), "does not hold"),
        (range(40), range(40), "does not hold"),
    ],
)
def test_a_gain_is_judged_picture_by_picture(rival, own, word):
    assert last_is_best({"poor": wrong_on(range(99)), "rival": wrong_on(rival), "own": wrong_on(own)}).word == word


@pytest.mark.parametrize(("more", "word"), [(0, "holds"), (2, "holds"), (10, "cannot tell"), (30, "does not hold")])
def test_stability_goes_by_the_best_setting_and_the_worst(more, word):
    assert is_stable({"a": wrong_on(range(10)), "b": wrong_on(range(10 + more)), "c": wrong_on(range(10))}).word == word


def test_the_page_holds_the_figures_that_ship():
    assert table(read_claims()) in (Path(__file__).parents[2] / "docs/reproduction.md").read_text(encoding="utf-8")
