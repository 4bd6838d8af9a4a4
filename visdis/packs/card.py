"""The content of pack.json, which says what a pack holds."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator

FORMAT = 3  # adds the candidates' glosses


def _without_surrogates(value: Any) -> Any:
    """Replace the lone surrogates of a text, which JSON can hold and the store cannot."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_without_surrogates)]
FetchRow = tuple[str, str, str | None, str | None, bool]  # the fields of the store's Fetch, in order


@dataclass(frozen=True)
class Models:
    """What the embeddings were made with. The fields' names are stored."""

    backbone: str  # as the parameter names it
    features: str  # the key of the backbone's encoder
    meanings: str  # the key of SigLIP's picture encoder
    phrases: str  # the key of SigLIP's text encoder


class Versioned(BaseModel):
    """The part of pack.json that no format may change, so that a newer pack is not taken for a damaged one."""

    format: int


class Card(Versioned):
    """All of pack.json, in any format up to FORMAT. A field that has its default is left out of the file."""

    visdis: str = ""  # the version that wrote it
    keywords: list[Text] = []  # in the order of their runs
    models: Models | None = None
    boxes: bool = False  # whether there is a table of the detector's boxes
    fetches: list[FetchRow] = []  # only in the pack that a cluster's worker returns
    coloured: list[str] = []  # only in the sample: the files of the icons that are not grey
