"""Tests the claims that labelled test photos can settle: the paper's table 1, and its figures 5 to 8."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from benchmarks.reproduction.verdicts import Score, Scores, claim, is_stable, last_beats_first, last_is_best
from visdis.evaluation import baselines
from visdis.evaluation.accuracy import Accuracy
from visdis.evaluation.claims import Claim, Verdict
from visdis.evaluation.experiments import PICTURES, SWEEPS, swept
from visdis.evaluation.setup import ExperimentSetup, with_labelled_senses
from visdis.pipeline import Pipeline
from visdis.types import Request

PAPER, DEFAULT, TUNED = "VGG-16", "default", "VGG-16, fine-tuned"
SETTINGS: Mapping[str, Mapping[str, Any]] = {PAPER: {"preset": "literal", "backbone": "vgg16"}, DEFAULT: {}}
DEPTHS = {PAPER: ("resnet18", "resnet50"), DEFAULT: ("dinov2-small", "dinov2-base")}
SWEPT = {"alpha-beta": "α and β", "top-n": "N", "probes": "I(tq)", "gamma": "γ", "rate": "the learning rate"}

Arms = Callable[[ExperimentSetup], Mapping[str, Accuracy]]
Setups = Mapping[str, Sequence[ExperimentSetup]]  # by series, one for each keyword


def with_given_senses(
    pipeline: Pipeline, requests: Mapping[str, Sequence[Request]], tuned: Sequence[str], epochs: int
) -> Iterator[Claim]:
    """Yield the claims that are tested with the labels as the senses. The `tuned` keywords are also fine-tuned."""

    def setup_of(request: Request) -> ExperimentSetup:
        return ExperimentSetup.of(pipeline, with_labelled_senses(pipeline, request))

    frozen = {series: list(map(setup_of, requests[series])) for series in requests}
    fine_tuned = []
    for request in requests[PAPER]:
        if request.keyword in tuned:
            fine_tuned.append(setup_of(request.but(training="finetune", epochs=epochs)))
    every = {PAPER: frozen[PAPER]}
    if fine_tuned:
        every[TUNED] = fine_tuned
    every |= frozen
    yield _claim("It beats the baselines", "k-means on the results, and a linear SVM on the bags", every, _methods)
    yield _claim("SGN helps DMIL", "DMIL with and without SGN's instances", frozen, _instances)
    yield _claim("Max pooling is best", "the three poolings", frozen, _poolings)
    yield _claim("A deeper backbone is better", "two sizes of one family, in AlexNet's absence", frozen, _depths)
    yield _claim("More pictures are better", "50 to 150 pictures a query", frozen, _pictures, last_beats_first)


def with_found_senses(pipeline: Pipeline, requests: Mapping[str, Sequence[Request]]) -> Iterator[Claim]:
    """Yield the claims that ACA is stable in each parameter, for which the senses are selected anew."""
    setups = {}
    for series in requests:
        setups[series] = [ExperimentSetup.of(pipeline, request) for request in requests[series]]
    for name, what in SWEPT.items():
        arms = partial(_sweep, SWEEPS[name])
        yield _claim(f"ACA is stable in {what}", "the paper's values, with senses found anew", setups, arms, is_stable)


def _claim(
    text: str, experiment: str, setups: Setups, arms: Arms, judge: Callable[[Scores], Verdict] = last_is_best
) -> Claim:
    """Measure the arms for every keyword of every series, and judge each series."""
    series = {}
    for name, some in setups.items():
        tables = {setup.request.keyword: arms(setup) for setup in some}
        answers = defaultdict(list)  # by variant
        for keyword, table in tables.items():
            for variant, accuracy in table.items():
                for answer in accuracy.answers:
                    answers[variant].append(((keyword, answer.truth), answer.given == answer.truth))
        series[name] = {variant: Score.of(own) for variant, own in answers.items()}
    return claim(text, experiment, series, {name: judge(scores) for name, scores in series.items()})


def _methods(setup: ExperimentSetup) -> dict[str, Accuracy]:
    return {
        "k-means": setup.score(baselines.k_means(setup.analysis, len(setup.bags), 0)),
        "linear SVM": setup.score(baselines.linear_svm(setup.analysis, setup.bags, 0)),
        "SGN and DMIL": setup.train(setup.request),
    }


def _instances(setup: ExperimentSetup) -> dict[str, Accuracy]:
    return {"DMIL alone": setup.train(setup.request.but(instance="whole")), "SGN and DMIL": setup.train(setup.request)}


def _poolings(setup: ExperimentSetup) -> dict[str, Accuracy]:
    return {pooling: setup.train(setup.request.but(pooling=pooling)) for pooling in ("mean", "log", "max")}


def _depths(setup: ExperimentSetup) -> dict[str, Accuracy]:
    names = DEPTHS[PAPER if setup.request.params.backbone == "vgg16" else DEFAULT]
    # The senses are given, so the keyword's own results need not be embedded.
    return {name: setup.refetch(setup.request.but(backbone=name, results=20), setup.bags)[0] for name in names}


def _pictures(setup: ExperimentSetup) -> dict[str, Accuracy]:
    return {f"{n} pictures": setup.refetch(setup.request.but(pictures=n), setup.bags)[0] for n in PICTURES}


def _sweep(names: Sequence[str], setup: ExperimentSetup) -> dict[str, Accuracy]:
    accuracies = {}
    for arm in swept(setup, names):
        label = arm.variant
        if len(names) > 1:
            label += f", {arm.series}"
        accuracies[label], _ = arm.measure()
    return accuracies
