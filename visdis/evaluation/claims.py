"""The paper's claims, with the figures that `python -m benchmarks.reproduction` measured for them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

FILE = Path(__file__).with_name("claims.json")


class Bar(NamedTuple):
    variant: str
    series: str
    aca: float
    low: float  # to `high`, the 95% interval
    high: float


class Verdict(NamedTuple):
    word: str  # holds, does not hold, or cannot tell
    figure: str  # the difference that it rests on, with its interval


@dataclass(frozen=True)
class Claim:
    text: str
    experiment: str
    bars: list[Bar]
    verdicts: Mapping[str, Verdict]  # by series

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.bars)


def read_claims() -> list[Claim]:
    return [
        Claim(text, experiment, [Bar(*bar) for bar in bars], {name: Verdict(*each) for name, each in verdicts.items()})
        for text, experiment, bars, verdicts in json.loads(FILE.read_bytes())
    ]
