"""The method's parameters. The app's sliders, the flags, the cache keys and the docs are all derived from these."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from visdis.errors import VisdisError


@dataclass(frozen=True)
class Tunable:
    """A parameter's label and help text, and the values that it may take."""

    label: str
    help: str
    low: float | None = None
    high: float | None = None
    step: float | None = None
    choices: tuple[str, ...] = ()
    symbol: str = ""

    @property
    def title(self) -> str:
        if self.symbol:
            return f"{self.label} ({self.symbol})"
        return self.label


def _number(default: float, span: tuple[float, float, float], label: str, help: str, symbol: str = "") -> Any:
    """Declare a number. `span` holds its lowest value, its highest value and the slider's step."""
    return field(default=default, metadata={"tunable": Tunable(label, help, *span, symbol=symbol)})


def _choice(choices: tuple[str, ...], label: str, help: str) -> Any:
    """Declare a choice, of which the first is the default."""
    return field(default=choices[0], metadata={"tunable": Tunable(label, help, choices=choices)})


def _text(default: str, label: str, help: str) -> Any:
    return field(default=default, metadata={"tunable": Tunable(label, help)})


LAYOUTS = ("auto", "queries", "captions", "pictures")  # how the user's files are read
FORMATS = ("folders", "coco", "yolo", "parquet", "webdataset")  # of an export
ALLOWANCES = ("keys", "finetune", "upkeep")  # what the operator of a public app can let its visitors do
VARIANTS = ("mended", "literal")  # of a step: improved, or as in the paper
SWITCH = ("on", "off")


@dataclass(frozen=True, kw_only=True)
class Params:
    """A value for each parameter, in the order in which a run uses them."""

    backbone: str = _text(
        "dinov2-small", "Backbone", "The network that embeds the pictures: a name, a model folder or a weights file."
    )
    meaning: str = _choice(
        SWITCH,
        "Image-text model",
        "Use the image-text model SigLIP to match text queries with pictures, and to help remove outliers.",
    )
    results: int = _number(
        500, (20, 5000, 10), "Results", "How many results of the search for the keyword itself to use.", "K"
    )
    candidates: int = _number(
        100, (5, 1000, 5), "Candidates", "How many candidate queries to try, the most common first."
    )
    probes: int = _number(
        5,
        (1, 9, 1),
        "Probe pictures",
        "How many of each candidate query's top pictures are matched with the keyword's results.",
        "I(tq)",
    )
    match: float = _number(
        0.4,
        (0.1, 0.9, 0.05),
        "Match strictness",
        "How similar two pictures must be to match: 0 is as unrelated pictures, and 1 as nearest neighbours.",
    )
    top_n: int = _number(
        30,
        (2, 60, 1),
        "Queries kept",
        "How many of the best-matching candidate queries are compared with each other.",
        "N",
    )
    pictures: int = _number(
        100, (10, 1000, 5), "Pictures a query", "How many pictures to fetch for each query that is kept."
    )
    download: str = _choice(
        ("needed", "all"),
        "Download",
        "Download the first 30 pictures of a web query now and the rest on export (needed), or all of them now.",
    )
    alpha: float = _number(
        0.6,
        (0.2, 0.8, 0.01),
        "Synonym threshold",
        "Two queries whose separability ρ is below this are synonyms. "
        "Lower it to split senses, raise it to merge them.",
        "α",
    )
    beta: float = _number(
        30.0,
        (10, 50, 1),
        "Steepness",
        "How steeply the penalty for selecting two synonyms grows as ρ falls below α.",
        "β",
    )
    lam: float = _number(
        1.0,
        (0.1, 20, 0.1),
        "Relevance weight",
        "The weight of a query's relevance against the penalty for selecting synonyms.",
        "λ",
    )
    gamma: float = _number(
        0.5,
        (0.05, 0.95, 0.05),
        "Rounding cut",
        "With selection as in the paper, a query is selected if its relaxed weight is at least this.",
        "γ",
    )
    selection: str = _choice(
        VARIANTS,
        "Selection",
        "Let the queries compete for the results (mended: improved), or match and select as in the paper (literal).",
    )
    min_share: float = _number(
        0.05,
        (0, 0.3, 0.01),
        "Smallest sense",
        "The smallest share that a sense must have of the results that are not junk.",
    )
    aliases: str = _choice(SWITCH, "Pool synonyms", "Add the pictures of a sense's synonyms to that sense.")
    groups: str = _choice(
        SWITCH,
        "Senses without a query",
        "Treat a cluster of results that differs from the rest of its query's results as a candidate too.",
    )
    saliency: str = _choice(
        VARIANTS,
        "Saliency",
        "Contrast a sense with the background (mended: improved), or with the other senses as in the paper (literal).",
    )
    instance: str = _choice(
        ("salient", "box", "whole"),
        "Instance",
        "What the classifier (DMIL) learns from: the picture and its salient patches, its box, or the whole picture.",
    )
    training: str = _choice(
        ("frozen", "finetune"),
        "Training",
        "Train linear heads on frozen features, or fine-tune both networks end to end.",
    )
    pooling: str = _choice(
        ("max", "mean", "log"), "Pooling", "How the classifier (DMIL) pools the scores of the instances in a bag."
    )
    rate: float = _number(
        0.001, (0.0001, 0.002, 0.0001), "Learning rate", "The learning rate of stochastic gradient descent."
    )
    epochs: int = _number(
        100, (1, 200, 1), "Epochs", "How many passes over the training pictures the classifier (DMIL) makes."
    )
    outliers: str = _choice(
        VARIANTS,
        "Outliers",
        "Also test whether a picture shows any sense (mended: improved), "
        "or use only the softmax as in the paper (literal).",
    )
    strictness: float = _number(
        0.5,
        (0, 0.9, 0.05),
        "Strictness",
        "Keep a picture only if its probability of belonging to its sense is at least this.",
    )
    photos_only: str = _choice(
        ("off", "on"), "Photos only", "Drop drawings, logos, patterns, collages and text from every sense."
    )
    min_size: int = _number(
        0, (0, 2000, 10), "Least size", "Drop a picture whose shorter side has fewer pixels than this."
    )
    boxes: str = _choice(
        ("auto", "saliency", "detector"),
        "Boxes",
        "How exported and classified pictures get their boxes. Auto uses the detector for YOLO, COCO and crops.",
    )
    collect: int = _number(
        0,
        (0, 5000, 50),
        "Collect",
        "Fetch more results of each sense's queries until the sense has this many clean pictures.",
    )
    seed: int = _number(0, (0, 9999, 1), "Seed", "The random seed for the SVMs' splits and for the order of training.")

    def __post_init__(self) -> None:
        for name, tunable in TUNABLES.items():
            object.__setattr__(self, name, _checked(name, tunable, getattr(self, name)))

    @classmethod
    def of(cls, preset: str = "default", **values: Any) -> "Params":
        """Return a preset, with the given values in place of its own."""
        if preset not in PRESETS:
            raise VisdisError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
        unknown = values.keys() - TUNABLES.keys()
        if unknown:
            raise VisdisError(f"There is no parameter {min(unknown)!r}. Choose from {', '.join(TUNABLES)}.")
        return cls(**{**PRESETS[preset], **values})

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> "Params":
        """Return stored settings, without the switches that an earlier release had and this one lacks."""
        return cls.of(**{name: value for name, value in dict(values).items() if name not in _REMOVED_PARAMETERS})

    def but(self, **values: Any) -> "Params":
        """Return a copy with these values."""
        return replace(self, **values)

    def pick(self, *names: str) -> dict[str, Any]:
        """Return the values of the named parameters."""
        return {name: getattr(self, name) for name in names}

    def changes(self, base: "Params | None" = None) -> dict[str, Any]:
        """Return the values that differ from `base`, or from the defaults."""
        base = base or Params()
        changed = [name for name in TUNABLES if getattr(self, name) != getattr(base, name)]
        return self.pick(*changed)


TUNABLES: Mapping[str, Tunable] = {f.name: f.metadata["tunable"] for f in fields(Params)}

_REMOVED_PARAMETERS = ("coherence", "mixtures")
_AS_IN_THE_PAPER = {
    "selection": "literal",
    "saliency": "literal",
    "instance": "box",
    "outliers": "literal",
    "meaning": "off",
    "download": "all",
}
PRESETS: Mapping[str, Mapping[str, Any]] = {
    "default": {},
    "quick": {"results": 120, "candidates": 25, "top_n": 10, "pictures": 30},  # at most 495 pictures
    "literal": _AS_IN_THE_PAPER,
    "paper": {**_AS_IN_THE_PAPER, "backbone": "vgg16", "training": "finetune"},
}


def _checked(name: str, tunable: Tunable, value: Any) -> Any:
    """Check a value, and return it in the type of its default, so that 30 and 30.0 give the same cache key."""
    value_type = type(getattr(Params, name))
    if isinstance(value, bool) and set(tunable.choices) == set(SWITCH):
        return "on" if value else "off"
    if tunable.low is not None and tunable.high is not None:
        is_in_range = isinstance(value, int | float) and tunable.low <= value <= tunable.high
        if not is_in_range or value_type(value) != value:
            number = "a whole number" if value_type is int else "a number"
            raise VisdisError(f"{name} must be {number} from {tunable.low:g} to {tunable.high:g}, not {value!r}.")
    elif tunable.choices and value not in tunable.choices:
        raise VisdisError(f"{name} must be one of {', '.join(tunable.choices)}, not {value!r}.")
    return value_type(value)
