"""Runs the paper's experiments (its tables 1 and 2, and figures 5 to 8), each of which gives one table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from visdis.errors import VisdisError
from visdis.evaluation import baselines
from visdis.evaluation.accuracy import ACA, Accuracy
from visdis.evaluation.setup import ExperimentSetup, with_noise
from visdis.evaluation.sweeps import grid, sweep
from visdis.params import PRESETS, TUNABLES, Params
from visdis.pipeline import Pipeline
from visdis.types import Bag, Request

COLUMNS = {"variant": str, "series": str, "aca": float, "low": float, "high": float, "senses": "Int64", "note": str}
BACKBONES = ("dinov2-small", "resnet18", "resnet50", "siglip", "dinov2-base")
PICTURES = (50, 100, 150)
SWEEPS = {
    "alpha-beta": ("alpha", "beta"),
    "top-n": ("top_n",),
    "probes": ("probes",),
    "gamma": ("gamma",),
    "rate": ("rate",),
}
NOISE_RATES = (0.0, 0.1, 0.2, 0.3, 0.4)  # at a half, two senses could not be told from each other's noise


class Arm(NamedTuple):
    """One variant that an experiment compares, which becomes a row of its table."""

    variant: str
    series: str
    measure: Callable[[], tuple[Accuracy, str]]  # returns the accuracy and a note


class Alternatives(NamedTuple):
    """The sources and backbones to compare with those of the request."""

    sources: Sequence[str]
    backbones: Sequence[str]


@dataclass(frozen=True)
class Experiment:
    title: str
    summary: str
    downloads: bool  # whether it needs a model other than the request's backbone
    arms: Callable[[ExperimentSetup, Alternatives], Iterator[Arm]]


def run_experiment(
    pipeline: Pipeline,
    request: Request,
    name: str,
    *,
    against: Sequence[str] = (),
    backbones: Sequence[str] = BACKBONES,
) -> pd.DataFrame:
    """Run an experiment or a sweep, and return a table of COLUMNS with one row for each arm.

    `low` and `high` are the ends of the 95% interval. An arm that cannot run has only a note, which says why.
    """
    names = [*EXPERIMENTS, *SWEEPS]
    if name not in names:
        raise VisdisError(f"There is no experiment {name!r}. Choose from {', '.join(names)}.")
    against = [source for source in against if source]
    if name == "sources" and not against:
        raise VisdisError("Name another source to compare with this one, with --against.")
    arm_label = ""
    labelling = replace(pipeline, progress=lambda step, *counts: pipeline.progress(arm_label + step, *counts))
    setup = ExperimentSetup.of(labelling, request)
    if name in SWEEPS:
        arms = list(swept(setup, SWEEPS[name]))
    else:
        arms = list(EXPERIMENTS[name].arms(setup, Alternatives(against, backbones)))
    rows: list[tuple] = []
    for number, (variant, series, measure) in enumerate(arms, start=1):
        arm_label = f"{number} of {len(arms)}: "
        labelling.progress("Comparing", 0, 1)
        try:
            accuracy, note = measure()
            rows.append((variant, series, accuracy.value, *accuracy.interval, accuracy.senses, note))
        except VisdisError as error:
            rows.append((variant, series, None, None, None, None, str(error)))
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def mean_over(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return the mean of several keywords' tables. An arm that did not run for every keyword has no mean."""
    rows = []
    for arm, each in pd.concat(tables).groupby(["variant", "series"], sort=False):
        missing = len(tables) - each.aca.count()
        if missing:
            rows.append((*arm, None, None, None, None, f"not run for {missing} of {len(tables)} keywords"))
            continue
        # The keywords' errors are independent, so they add in quadrature.
        below = np.linalg.norm(each.low - each.aca) / len(each)
        above = np.linalg.norm(each.high - each.aca) / len(each)
        mean = each.aca.mean()
        rows.append((*arm, mean, mean - below, mean + above, each.senses.sum(), ""))
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def swept(setup: ExperimentSetup, names: Sequence[str]) -> Iterator[Arm]:
    """Yield an arm for each setting of a sweep, which selects its senses anew. A second parameter is the series."""
    points = cache(partial(sweep, setup.pipeline, setup.request, names))

    def measure(index: int) -> tuple[Accuracy, str]:
        assessed = points()[index].assessed
        assert assessed  # a setup has labels
        return assessed, ""

    for index, setting in enumerate(grid(names)):
        labels = []
        for name, value in setting.items():
            labels.append(f"{TUNABLES[name].symbol or name} {value:g}")
        series = labels[1] if len(labels) > 1 else ACA
        yield Arm(labels[0], series, partial(measure, index))


def _methods(setup: ExperimentSetup, _: Alternatives) -> Iterator[Arm]:
    pipeline, request, analysis, bags = setup.pipeline, setup.request, setup.analysis, setup.bags
    seed, names = request.params.seed, [bag.name for bag in bags]
    features = pipeline.features(request)
    default = request.but(**Params().pick(*PRESETS["literal"], "training"))
    yield Arm("k-means", "baseline", lambda: (setup.score(baselines.k_means(analysis, len(bags), seed)), ""))
    yield Arm("linear SVM", "baseline", partial(_linear_svm, setup, bags))
    yield Arm("zero-shot SigLIP", "baseline", lambda: (setup.score(baselines.zero_shot(features, analysis, names)), ""))
    yield Arm("DMIL without SGN", "visdis", partial(_improved, setup, default.but(instance="whole")))
    yield Arm("literal", "visdis", partial(_trained, setup, request.but(**PRESETS["literal"])))
    yield Arm("default", "visdis", partial(_improved, setup, default))


def _improved(setup: ExperimentSetup, request: Request) -> tuple[Accuracy, str]:
    """Train the improved method, with SigLIP's embeddings even if the senses were found without them."""
    backbone = request.params.backbone
    note = "" if backbone == Params.backbone else f"on {backbone}, like the other rows"
    if setup.request.params.meaning == "on":
        return setup.train(request), note
    accuracy, _ = setup.refetch(request, setup.bags)
    return accuracy, note


def _pooling(setup: ExperimentSetup, _: Alternatives) -> Iterator[Arm]:
    for pooling in TUNABLES["pooling"].choices:
        yield Arm(pooling, ACA, partial(_trained, setup, setup.request.but(pooling=pooling)))


def _backbones(setup: ExperimentSetup, alternatives: Alternatives) -> Iterator[Arm]:
    def measure(backbone: str) -> tuple[Accuracy, str]:
        return setup.refetch(setup.request.but(backbone=backbone), setup.bags)[0], ""

    for backbone in dict.fromkeys((setup.request.params.backbone, *alternatives.backbones)):
        yield Arm(backbone, ACA, partial(measure, backbone))


def _pictures(setup: ExperimentSetup, _: Alternatives) -> Iterator[Arm]:
    def measure(count: int) -> tuple[Accuracy, str]:
        accuracy, analysis = setup.refetch(setup.request.but(pictures=count), setup.bags)
        sizes = [len(query.pictures) for query in analysis.top]
        short = [size for size in sizes if size < count]
        if not short:
            return accuracy, ""
        note = f"the source has fewer usable pictures for {len(short)} of {len(sizes)} queries: {_span(short)}"
        return accuracy, note

    for count in PICTURES:
        yield Arm(str(count), ACA, partial(measure, count))


def _sources(setup: ExperimentSetup, alternatives: Alternatives) -> Iterator[Arm]:
    """Yield an arm for each source. Only each sense's main query is used, as the aliases come from one source."""
    pipeline, request = setup.pipeline, setup.request
    bags = [replace(bag, searched=bag.searched[:1], pictures=()) for bag in setup.bags if bag.searched]
    left_out = [bag.name for bag in setup.bags if not bag.searched]

    def measure(source: str) -> tuple[Accuracy, str]:
        if not bags:
            raise VisdisError("No sense has a query to ask the sources. Give the senses.")
        name = pipeline.source(source).name
        asked = request
        if name != request.source:
            asked = replace(request, source=name, snapshot=None, corrections=())
        accuracy, _ = setup.refetch(asked, bags)
        if left_out:
            return accuracy, f"without {', '.join(left_out)} (no query)"
        return accuracy, ""

    for source in dict.fromkeys((request.source, *alternatives.sources)):
        yield Arm(source, ACA, partial(measure, source))


def _cleaning(setup: ExperimentSetup, _: Alternatives) -> Iterator[Arm]:
    def measure(rate: float, *, clean: bool) -> tuple[Accuracy, str]:
        if len(setup.bags) < 2:
            raise VisdisError("The noise comes from the other senses, and there is only one. Give the senses.")
        bags = with_noise(setup.bags, rate, setup.request.params.seed)
        if clean:
            bags = setup.cleaned(bags)
        return _linear_svm(setup, bags)

    for rate in NOISE_RATES:
        yield Arm(f"{rate:.0%}", "raw", partial(measure, rate, clean=False))
        yield Arm(f"{rate:.0%}", "cleaned", partial(measure, rate, clean=True))


def _span(numbers: Sequence[int]) -> str:
    """Return "3 to 9", or only "3" if all the numbers are equal."""
    return " to ".join(map(str, sorted({min(numbers), max(numbers)})))


def _trained(setup: ExperimentSetup, request: Request) -> tuple[Accuracy, str]:
    return setup.train(request), ""


def _linear_svm(setup: ExperimentSetup, bags: Sequence[Bag]) -> tuple[Accuracy, str]:
    answers = baselines.linear_svm(setup.analysis, bags, setup.request.params.seed)
    pictures = sum(len(bag.pictures) for bag in bags)
    return setup.score(answers), f"trained on {pictures} pictures"


EXPERIMENTS: Mapping[str, Experiment] = {
    "methods": Experiment(
        "Methods side by side",
        "All are given the same senses. “Literal” is the method as in the paper, and “default” the improved one.",
        True,
        _methods,
    ),
    "pooling": Experiment("Pooling", "DMIL pools a bag's scores by their maximum, mean or log-sum.", False, _pooling),
    "backbone": Experiment("Backbone", "Different networks embed the same pictures.", True, _backbones),
    "pictures": Experiment("Pictures a query", "Each query brings 50, 100 or 150 pictures.", False, _pictures),
    "sources": Experiment(
        "Source against source", "Each source supplies the training pictures for the same queries.", False, _sources
    ),
    "cleaning": Experiment(
        "Cleaning before training",
        "A linear SVM learns from raw or cleaned pictures, as more of them are swapped between the senses.",
        False,
        _cleaning,
    ),
}
