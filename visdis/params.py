"""Every tunable, once. Sliders, flags, cache keys and the docs read this file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from visdis.errors import VisdisError


@dataclass(frozen=True)
class Tunable:
    """How a parameter is shown and which values it takes."""

    label: str
    help: str
    low: float | None = None
    high: float | None = None
    step: float | None = None
    choices: tuple[str, ...] = ()
    symbol: str = ""

    @property
    def title(self) -> str:
        return f"{self.label} ({self.symbol})" if self.symbol else self.label


def _number(default: float, span: tuple[float, float, float], label: str, help: str, symbol: str = "") -> Any:
    return field(default=default, metadata={"tunable": Tunable(label, help, *span, symbol=symbol)})


def _choice(choices: tuple[str, ...], label: str, help: str) -> Any:
    return field(default=choices[0], metadata={"tunable": Tunable(label, help, choices=choices)})


def _text(default: str, label: str, help: str) -> Any:
    return field(default=default, metadata={"tunable": Tunable(label, help)})


LAYOUTS = ("auto", "queries", "captions", "pictures")  # how the user's files are read
FORMATS = ("folders", "coco", "yolo", "parquet", "webdataset")  # of an export
ALLOWANCES = ("keys", "finetune", "upkeep")  # what the operator of a public app can let its visitors do
MENDABLE = ("mended", "literal")
SWITCH = ("on", "off")


@dataclass(frozen=True, kw_only=True)
class Params:
    """One setting of the method, in pipeline order."""

    backbone: str = _text(
        "dinov2-small", "Backbone", "The network that turns pictures into features: a name, a folder or a weights file."
    )
    meaning: str = _choice(
        SWITCH, "Meaning", "An image-text model, SigLIP, matches text queries with the pictures and helps to clean."
    )
    results: int = _number(500, (20, 5000, 10), "Results", "How many of the keyword's own results to look at.", "K")
    candidates: int = _number(100, (5, 1000, 5), "Candidates", "How many of the commonest candidate queries to try.")
    probes: int = _number(
        5, (1, 9, 1), "Probe pictures", "How many top pictures of each candidate are matched with the results.", "I(tq)"
    )
    match: float = _number(
        0.4,
        (0.1, 0.9, 0.05),
        "Match strictness",
        "How alike two pictures must be, from unrelated (0) to neighbours (1).",
    )
    top_n: int = _number(30, (2, 60, 1), "Queries kept", "How many of the best-matching candidates go on.", "N")
    pictures: int = _number(100, (10, 1000, 5), "Pictures a query", "How many pictures to fetch for each query kept.")
    download: str = _choice(
        ("needed", "all"),
        "Download",
        "Needed judges a web query by its first 30 pictures, and leaves the rest to the export.",
    )
    alpha: float = _number(
        0.6,
        (0.2, 0.8, 0.01),
        "Synonym threshold",
        "Two queries told apart less surely than this are one sense. Lower it to split senses, raise it to merge them.",
        "α",
    )
    beta: float = _number(
        30.0, (10, 50, 1), "Steepness", "How quickly the penalty for keeping two synonyms grows.", "β"
    )
    lam: float = _number(
        1.0, (0.1, 20, 0.1), "Relevance weight", "How much relevance counts against that penalty.", "λ"
    )
    gamma: float = _number(
        0.5,
        (0.05, 0.95, 0.05),
        "Rounding cut",
        "Literal selection keeps a query if its relaxed weight reaches this.",
        "γ",
    )
    selection: str = _choice(
        MENDABLE,
        "Selection",
        "Literal matches and selects queries as the paper prints it. Mended lets them compete for the results.",
    )
    min_share: float = _number(
        0.05,
        (0, 0.3, 0.01),
        "Smallest sense",
        "Of the results that show any sense, the least share that one sense must hold.",
    )
    aliases: str = _choice(SWITCH, "Pool synonyms", "Add a synonym's pictures to its sense.")
    groups: str = _choice(
        SWITCH,
        "Senses without a query",
        "Let a group of results that differs from the rest of its query's be a candidate too.",
    )
    saliency: str = _choice(
        MENDABLE, "Saliency", "Literal sets senses against each other, mended against the background."
    )
    instance: str = _choice(
        ("salient", "box", "whole"),
        "Instance",
        "What DMIL sees: the picture with its salient patches, the box, or the picture.",
    )
    training: str = _choice(
        ("frozen", "finetune"), "Training", "Train heads on stored features, or both networks end to end."
    )
    pooling: str = _choice(("max", "mean", "log"), "Pooling", "How DMIL sums up the instances of a bag.")
    rate: float = _number(0.001, (0.0001, 0.002, 0.0001), "Learning rate", "The step size of SGD.")
    epochs: int = _number(100, (1, 200, 1), "Epochs", "How often DMIL sees every instance.")
    outliers: str = _choice(
        MENDABLE,
        "Outliers",
        "Literal trusts the softmax alone. Mended also asks whether the picture belongs to any sense.",
    )
    strictness: float = _number(
        0.5, (0, 0.9, 0.05), "Strictness", "The least probability of belonging to its sense at which a picture is kept."
    )
    photos_only: str = _choice(
        SWITCH[::-1], "Photos only", "Drop drawings, logos, patterns, collages and text from every sense."
    )
    min_size: int = _number(
        0, (0, 2000, 10), "Least size", "Drop a picture whose shorter side has fewer pixels than this."
    )
    boxes: str = _choice(
        ("auto", "saliency", "detector"),
        "Boxes",
        "Who boxes the pictures that are exported or classified. Auto is the detector for YOLO, COCO and crops.",
    )
    collect: int = _number(
        0, (0, 5000, 50), "Collect", "Page on through each sense's queries until it keeps this many pictures."
    )
    seed: int = _number(0, (0, 9999, 1), "Seed", "Fixes the SVMs' splits and the order of training.")

    def __post_init__(self) -> None:
        for name, tunable in TUNABLES.items():
            object.__setattr__(self, name, _checked(name, tunable, getattr(self, name)))

    @classmethod
    def of(cls, preset: str = "default", **values: Any) -> "Params":
        """A preset, with some values replaced."""
        if preset not in PRESETS:
            raise VisdisError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
        if unknown := values.keys() - TUNABLES.keys():
            raise VisdisError(f"There is no parameter {min(unknown)!r}. Choose from {', '.join(TUNABLES)}.")
        return cls(**{**PRESETS[preset], **values})

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> "Params":
        """Return stored settings, without the switches that an earlier release had and this one lacks."""
        return cls.of(**{name: value for name, value in dict(values).items() if name not in _REMOVED})

    def but(self, **values: Any) -> "Params":
        return replace(self, **values)

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    def changes(self, base: "Params | None" = None) -> dict[str, Any]:
        """The values that differ from `base`, or from the defaults."""
        base = base or Params()
        return self.pick(*(name for name in TUNABLES if getattr(self, name) != getattr(base, name)))


TUNABLES: Mapping[str, Tunable] = {f.name: f.metadata["tunable"] for f in fields(Params)}

_REMOVED = ("coherence", "mixtures")
_LITERAL = {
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
    "literal": _LITERAL,
    "paper": {**_LITERAL, "backbone": "vgg16", "training": "finetune"},
}


def _checked(name: str, tunable: Tunable, value: Any) -> Any:
    """The value in its default's type, so that 30 and 30.0 make one cache key."""
    kind = type(getattr(Params, name))
    if isinstance(value, bool) and set(tunable.choices) == set(SWITCH):
        return SWITCH[not value]
    if tunable.low is not None and tunable.high is not None:
        if not (isinstance(value, int | float) and tunable.low <= value <= tunable.high and kind(value) == value):
            number = "a whole number" if kind is int else "a number"
            raise VisdisError(f"{name} must be {number} from {tunable.low:g} to {tunable.high:g}, not {value!r}.")
    elif tunable.choices and value not in tunable.choices:
        raise VisdisError(f"{name} must be one of {', '.join(tunable.choices)}, not {value!r}.")
    return kind(value)
