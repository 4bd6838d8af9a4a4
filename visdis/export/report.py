"""The report for stakeholders: one HTML file that opens offline and runs no script."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image

from visdis.environment import VERSION
from visdis.evaluation.accuracy import ACA, assess
from visdis.export.pages import impersonal, inline, render, without_folders
from visdis.images import palette
from visdis.images.decode import decode
from visdis.images.overlay import with_box, with_map
from visdis.model.distinguish import distinctness
from visdis.model.matches import QueryStatus
from visdis.params import TUNABLES
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import starting_params
from visdis.types import Hit, Member, Picture, Request, Result, Sense
from visdis.types.definition import definitions, is_path, with_values
from visdis.types.request import LONGEST_TEXT

T = TypeVar("T")

_ROW = 8  # pictures across the page
_SIDE = 224


@dataclass(frozen=True)
class _Tile:
    uri: str
    credit: int  # its number in the credits
    caption: str


@dataclass(frozen=True)
class _Gallery:
    kept: list[_Tile]
    overlays: list[_Tile]
    dropped: list[_Tile]


class _Row(NamedTuple):
    query: str
    status: QueryStatus
    reason: str


def render_report(pipeline: Pipeline, result: Result, colours: Mapping[str | None, str] | None = None) -> str:
    pipeline.progress("Writing the report", 0, 1)
    request, analysis = result.request, result.analysis
    colours, album = colours or palette.colours(result.names), _Album(pipeline)
    senses = sorted(result.senses, key=lambda sense: -result.share(sense.name))
    galleries = [(sense, _gallery(album, result, sense, colours[sense.name])) for sense in senses]
    outliers = _spread([prediction.picture for prediction in result.results if prediction.sense is None], _ROW)
    accuracy = assess(pipeline, request, analysis, result.selection.bags) if result.senses else None
    private = [str(pipeline.store.folder), *_paths_in(request)]
    shareable = _without_paths(request)
    return render(
        "report.html",
        result=result,
        source=PurePath(analysis.snapshot.source).name,
        colours=colours,
        shares=[(name, result.percentages[name] / 100) for name in (*(sense.name for sense in senses), None)],
        galleries=galleries,
        outliers=[album.tile(picture) for picture in outliers],
        matrix=_matrix(result),
        homes={query: bag.name for bag in result.selection.bags for query in bag.queries},
        scale=", ".join(f"{colour} {at:.0%}" for at, colour in palette.D_SCALE),
        accuracy=accuracy,
        labelled=accuracy is not None and accuracy.name == ACA,
        tunables=TUNABLES,
        changed=request.params.changes(),
        corrections=Counter(str(correction.edit) for correction in request.corrections),
        warnings=[without_folders(warning, private) for warning in result.warnings],
        params=shareable.params,
        command=shareable.command(starting_params(pipeline.source(request.source), request.keyword)),
        credits=list(album.credits),
        version=VERSION,
    )


def _paths_in(request: Request) -> list[str]:
    examples = [path for each in definitions(request.add + request.not_) for path in each.paths]
    return [request.source, request.labels or "", request.params.backbone, *examples]


def _without_paths(request: Request) -> Request:
    """Return the request as it would be typed in a folder that holds its files."""

    def shorten(text: str) -> str:
        return f"./{PurePath(text).name[-LONGEST_TEXT + 2 :]}" if is_path(text) else text

    return replace(
        request.but(backbone=shorten(request.params.backbone)),
        source=shorten(request.source),
        labels=request.labels and shorten(request.labels),
        add=with_values(request.add, shorten),
        not_=with_values(request.not_, shorten),
    )


class _Album:
    """Turns pictures into tiles, and remembers whom to credit."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.credits: dict[Hit, int] = {}

    def image(self, picture: Picture) -> Image.Image:
        image = decode(self.pipeline.store.pictures.get(picture.id))
        image.thumbnail((_SIDE, _SIDE))
        return image

    def tile(self, picture: Picture, caption: str = "", image: Image.Image | None = None) -> _Tile:
        uri = inline(image or self.image(picture), _SIDE)
        return _Tile(uri, self.credits.setdefault(picture.hit, len(self.credits) + 1), caption)


def _gallery(album: _Album, result: Result, sense: Sense, colour: str) -> _Gallery:
    """Evenly from the best to the worst, as the best alone would flatter the set."""
    shown = _spread(sense.kept, 2 * _ROW)
    dropped = _spread([member for member in sense.members if not member.kept], _ROW)
    return _Gallery(
        [album.tile(member.picture) for member in shown],
        _overlays(album, result, sense, shown[:_ROW], colour),
        [album.tile(member.picture, impersonal(member.reason)) for member in dropped],
    )


def _overlays(album: _Album, result: Result, sense: Sense, members: Sequence[Member], colour: str) -> list[_Tile]:
    if not members:
        return []
    maps = album.pipeline.saliency(result, [member.picture for member in members])[:, result.senses.index(sense)]
    tiles = []
    for member, saliency in zip(members, maps, strict=True):
        heated = with_map(album.image(member.picture), saliency, float(maps.max()), 0.55)
        tiles.append(album.tile(member.picture, image=with_box(heated, member.box, colour)))
    return tiles


def _matrix(result: Result) -> list[tuple[_Row, Iterable[tuple[_Row, float, str]]]]:
    """D's rows, with synonyms as neighbours: each a query and its cells, as (other query, D, colour)."""
    rho, params = result.analysis.evidence.rho, result.request.params
    # With no picture nothing can be told apart, so such a query would pass for everyone's synonym.
    shown = np.flatnonzero([bool(query.pictures or query.theta) for query in result.analysis.top])
    order = shown[palette.block_order(rho[np.ix_(shown, shown)])]
    d = distinctness(rho[np.ix_(order, order)], params.alpha, params.beta)
    outcomes = [result.selection.outcomes[at] for at in order]
    decisions = [_Row(outcome.query.text, outcome.status, outcome.reason) for outcome in outcomes]
    return [
        (decision, zip(decisions, row.tolist(), shades, strict=True))
        for decision, row, shades in zip(decisions, d, palette.shades(d), strict=True)
    ]


def _spread(items: Sequence[T], most: int) -> list[T]:
    return [items[round(at)] for at in np.linspace(0, len(items) - 1, min(most, len(items)))]
