"""The paper's experiments (its tables 1 and 2, and figures 7 and 8), each as one tidy table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from visdis.errors import VisdisError
from visdis.evaluation import baselines
from visdis.evaluation.accuracy import ACA, Accuracy
from visdis.evaluation.bench import Bench, with_noise
from visdis.model import Bag
from visdis.params import PRESETS, TUNABLES, Params
from visdis.pipeline import Pipeline
from visdis.request import Request
from visdis.steps.harvest import Harvest

COLUMNS = {"variant": str, "series": str, "aca": float, "low": float, "high": float, "senses": "Int64", "note": str}
BACKBONES = ("dinov2-small", "resnet18", "resnet50", "siglip", "dinov2-base")
PICTURES = (50, 100, 150)
NOISE = (0.0, 0.1, 0.2, 0.3, 0.4)  # at a half, two senses could not be told from each other's noise


class Arm(NamedTuple):
    """One row of a table, still to be measured."""

    variant: str
    series: str
    measure: Callable[[], tuple[Accuracy, str]]  # with a note


class Rivals(NamedTuple):
    sources: Sequence[str]
    backbones: Sequence[str]


@dataclass(frozen=True)
class Experiment:
    title: str
    summary: str
    downloads: bool  # needs a model other than the request's backbone
    arms: Callable[[Bench, Rivals], Iterator[Arm]]


def run_experiment(
    pipeline: Pipeline,
    request: Request,
    name: str,
    *,
    against: Sequence[str] = (),
    backbones: Sequence[str] = BACKBONES,
) -> pd.DataFrame:
    """A row an arm, with COLUMNS: `low` to `high` is the 95% interval. An arm that cannot run has only its note."""
    if name not in EXPERIMENTS:
        raise VisdisError(f"There is no experiment {name!r}. Choose from {', '.join(EXPERIMENTS)}.")
    against = [source for source in against if source]
    if name == "sources" and not against:
        raise VisdisError("Name another source to set against this one, with --against.")
    place = ""
    placed = replace(pipeline, progress=lambda step, *counts: pipeline.progress(place + step, *counts))
    arms = list(EXPERIMENTS[name].arms(Bench.of(placed, request), Rivals(against, backbones)))
    rows: list[tuple] = []
    for number, (variant, series, measure) in enumerate(arms, start=1):
        place = f"{number} of {len(arms)}: "
        placed.progress("Comparing", 0, 1)
        try:
            accuracy, note = measure()
            rows.append((variant, series, accuracy.value, *accuracy.interval, accuracy.senses, note))
        except VisdisError as error:
            rows.append((variant, series, None, None, None, None, str(error)))
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def mean_over(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One experiment's mean over keywords, whose errors are independent. An arm that missed a keyword has no mean."""
    rows = []
    for arm, each in pd.concat(tables).groupby(["variant", "series"], sort=False):
        if missing := len(tables) - each.aca.count():
            rows.append((*arm, None, None, None, None, f"not run for {missing} of {len(tables)} keywords"))
            continue
        below, above = (np.linalg.norm(each[end] - each.aca) / len(each) for end in ("low", "high"))
        mean = each.aca.mean()
        rows.append((*arm, mean, mean - below, mean + above, each.senses.sum(), ""))
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def _methods(bench: Bench, _: Rivals) -> Iterator[Arm]:
    pipeline, request, survey, bags = bench.pipeline, bench.request, bench.survey, bench.bags
    seed, names = request.params.seed, [bag.name for bag in bags]
    harvest = Harvest(pipeline.store, pipeline.options, request, pipeline.progress)
    default = request.but(**Params().pick(*PRESETS["literal"], "training"))
    yield Arm("k-means", "baseline", lambda: (bench.score(baselines.k_means(survey, len(bags), seed)), ""))
    yield Arm("linear SVM", "baseline", partial(_downstream, bench, bags))
    yield Arm("zero-shot SigLIP", "baseline", lambda: (bench.score(baselines.zero_shot(harvest, survey, names)), ""))
    yield Arm("DMIL without SGN", "visdis", partial(_trained, bench, default.but(instance="whole")))
    yield Arm("literal", "visdis", partial(_trained, bench, request.but(**PRESETS["literal"])))
    yield Arm("default", "visdis", partial(_trained, bench, default))


def _pooling(bench: Bench, _: Rivals) -> Iterator[Arm]:
    for pooling in TUNABLES["pooling"].choices:
        yield Arm(pooling, ACA, partial(_trained, bench, bench.request.but(pooling=pooling)))


def _backbones(bench: Bench, rivals: Rivals) -> Iterator[Arm]:
    def measure(backbone: str) -> tuple[Accuracy, str]:
        return bench.refetch(bench.request.but(backbone=backbone), bench.bags)[0], ""

    for backbone in dict.fromkeys((bench.request.params.backbone, *rivals.backbones)):
        yield Arm(backbone, ACA, partial(measure, backbone))


def _pictures(bench: Bench, _: Rivals) -> Iterator[Arm]:
    def measure(count: int) -> tuple[Accuracy, str]:
        accuracy, survey = bench.refetch(bench.request.but(pictures=count), bench.bags)
        sizes = [len(query.pictures) for query in survey.top]
        if not (short := [size for size in sizes if size < count]):
            return accuracy, ""
        return (
            accuracy,
            f"the source has fewer usable pictures for {len(short)} of {len(sizes)} queries: {_span(short)}",
        )

    for count in PICTURES:
        yield Arm(str(count), ACA, partial(measure, count))


def _sources(bench: Bench, rivals: Rivals) -> Iterator[Arm]:
    """Every source is asked one query a sense, so that none is judged by another's aliases."""
    pipeline, request = bench.pipeline, bench.request
    bags = [replace(bag, aliases=()) for bag in bench.bags if bag.query in bench.searched(bag)]
    left_out = [bag.name for bag in bench.bags if bag.query not in bench.searched(bag)]

    def measure(source: str) -> tuple[Accuracy, str]:
        if not bags:
            raise VisdisError("No sense has a query to ask the sources. Give the senses.")
        name = pipeline.source(source).name
        asked = request if name == request.source else replace(request, source=name, snapshot=None, corrections=())
        return bench.refetch(asked, bags)[0], f"without {', '.join(left_out)} (no query)" if left_out else ""

    for source in dict.fromkeys((request.source, *rivals.sources)):
        yield Arm(source, ACA, partial(measure, source))


def _cleaning(bench: Bench, _: Rivals) -> Iterator[Arm]:
    def measure(rate: float, *, clean: bool) -> tuple[Accuracy, str]:
        if len(bench.bags) < 2:
            raise VisdisError("The noise comes from the other senses, and there is only one. Give the senses.")
        bags = with_noise(bench.bags, rate, bench.request.params.seed)
        return _downstream(bench, bench.cleaned(bags) if clean else bags)

    for rate in NOISE:
        yield Arm(f"{rate:.0%}", "raw", partial(measure, rate, clean=False))
        yield Arm(f"{rate:.0%}", "cleaned", partial(measure, rate, clean=True))


def _span(numbers: Sequence[int]) -> str:
    return " to ".join(map(str, sorted({min(numbers), max(numbers)})))


def _trained(bench: Bench, request: Request) -> tuple[Accuracy, str]:
    return bench.train(request), ""


def _downstream(bench: Bench, bags: Sequence[Bag]) -> tuple[Accuracy, str]:
    answers = baselines.linear_svm(bench.survey, bags, bench.request.params.seed)
    return bench.score(answers), f"trained on {sum(len(bag.pictures) for bag in bags)} pictures"


EXPERIMENTS: Mapping[str, Experiment] = {
    "methods": Experiment(
        "Methods side by side", "Three baselines and three forms of visdis are handed the same senses.", True, _methods
    ),
    "pooling": Experiment("Pooling", "DMIL sums up a bag by its maximum, its mean or its log-sum.", False, _pooling),
    "backbone": Experiment("Backbone", "Different networks see the same pictures.", True, _backbones),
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
