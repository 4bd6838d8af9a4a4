"""The paper's claims, with the figures that `python -m benchmarks.reproduction` measured for them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

FILE = Path(__file__).with_name("claims.json")
MIN_USEFUL_GAIN = 0.01  # in ACA
MAX_STABLE_SPREAD = 0.05  # in ACA, between the best setting and the worst


class Bar(NamedTuple):
    """One measured variant, as a bar of the claim's chart."""

    variant: str
    series: str
    aca: float
    low: float  # with `high`, the 95% interval
    high: float


class Verdict(NamedTuple):
    word: str  # holds, does not hold, or cannot tell
    figure: str  # the difference that it rests on, with its interval


@dataclass(frozen=True)
class Claim:
    """A claim of the paper, the experiment that tests it, and what that showed."""

    text: str
    experiment: str
    bars: list[Bar]
    verdicts: Mapping[str, Verdict]  # by series

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.bars)


def read_claims() -> list[Claim]:
    """Return the claims that are shipped in claims.json."""
    claims = []
    for text, experiment, stored_bars, stored_verdicts in json.loads(FILE.read_bytes()):
        bars = [Bar(*bar) for bar in stored_bars]
        verdicts = {series: Verdict(*verdict) for series, verdict in stored_verdicts.items()}
        claims.append(Claim(text, experiment, bars, verdicts))
    return claims
