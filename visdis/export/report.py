"""Renders the report of a result, as one HTML file that opens offline and runs no script."""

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

_PICTURES_PER_ROW = 8
_TILE_SIDE = 224  # pixels
_HEAT_MAP_OPACITY = 0.55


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


class _Query(NamedTuple):
    query: str
    status: QueryStatus
    reason: str


def render_report(pipeline: Pipeline, result: Result, colours: Mapping[str | None, str] | None = None) -> str:
    """Return the report's HTML. It names no folder of this machine, so it can be passed on."""
    pipeline.progress("Writing the report", 0, 1)
    request = result.request
    analysis = result.analysis
    colours = colours or palette.colours(result.names)
    tiles = _TileMaker(pipeline)
    senses = sorted(result.senses, key=lambda sense: -result.share(sense.name))
    galleries = [(sense, _gallery(tiles, result, sense, colours[sense.name])) for sense in senses]
    unsorted = [prediction.picture for prediction in result.results if prediction.sense is None]
    outliers = _sample_evenly(unsorted, _PICTURES_PER_ROW)
    accuracy = None
    if result.senses:
        accuracy = assess(pipeline, request, analysis, result.selection.bags)
    private = [str(pipeline.store.folder), *_paths_in(request)]
    shareable = _without_paths(request)
    return render(
        "report.html",
        result=result,
        source=PurePath(analysis.snapshot.source).name,
        colours=colours,
        shares=_shares(result, senses),
        galleries=galleries,
        outliers=[tiles.tile(picture) for picture in outliers],
        matrix=_matrix(result),
        sense_of_query=_sense_of_query(result),
        scale=", ".join(f"{colour} {position:.0%}" for position, colour in palette.D_SCALE),
        accuracy=accuracy,
        labelled=accuracy is not None and accuracy.name == ACA,
        tunables=TUNABLES,
        changed=request.params.changes(),
        corrections=Counter(str(correction.edit) for correction in request.corrections),
        warnings=[without_folders(warning, private) for warning in result.warnings],
        params=shareable.params,
        command=shareable.command(starting_params(pipeline.source(request.source), request.keyword)),
        credits=list(tiles.credits),
        version=VERSION,
    )


def _shares(result: Result, senses: Sequence[Sense]) -> list[tuple[str | None, float]]:
    """Return each sense's share of the results, and last, under None, the share that fits no sense."""
    names = [sense.name for sense in senses]
    return [(name, result.percentages[name] / 100) for name in (*names, None)]


def _sense_of_query(result: Result) -> dict[str, str]:
    senses = {}
    for bag in result.selection.bags:
        for query in bag.queries:
            senses[query] = bag.name
    return senses


def _paths_in(request: Request) -> list[str]:
    """Return the request's settings that may be paths on this machine."""
    paths = [request.source, request.labels or "", request.params.backbone]
    for definition in definitions(request.add + request.not_):
        paths.extend(definition.paths)
    return paths


def _without_paths(request: Request) -> Request:
    """Return the request as it would be typed in a folder that holds its files."""

    def shorten(text: str) -> str:
        if not is_path(text):
            return text
        max_name_length = LONGEST_TEXT - len("./")
        return "./" + PurePath(text).name[-max_name_length:]

    return replace(
        request.but(backbone=shorten(request.params.backbone)),
        source=shorten(request.source),
        labels=request.labels and shorten(request.labels),
        add=with_values(request.add, shorten),
        not_=with_values(request.not_, shorten),
    )


class _TileMaker:
    """A maker of tiles that numbers each picture for the credits."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.credits: dict[Hit, int] = {}

    def image(self, picture: Picture) -> Image.Image:
        image = decode(self.pipeline.store.pictures.get(picture.id))
        image.thumbnail((_TILE_SIDE, _TILE_SIDE))
        return image

    def tile(self, picture: Picture, caption: str = "", image: Image.Image | None = None) -> _Tile:
        uri = inline(image or self.image(picture), _TILE_SIDE)
        credit = self.credits.setdefault(picture.hit, len(self.credits) + 1)
        return _Tile(uri, credit, caption)


def _gallery(tiles: _TileMaker, result: Result, sense: Sense, colour: str) -> _Gallery:
    """Return a sense's tiles. They range from its best pictures to its worst, as the best would flatter the set."""
    shown = _sample_evenly(sense.kept, 2 * _PICTURES_PER_ROW)
    dropped = _sample_evenly([member for member in sense.members if not member.kept], _PICTURES_PER_ROW)
    return _Gallery(
        [tiles.tile(member.picture) for member in shown],
        _overlays(tiles, result, sense, shown[:_PICTURES_PER_ROW], colour),
        [tiles.tile(member.picture, impersonal(member.reason)) for member in dropped],
    )


def _overlays(tiles: _TileMaker, result: Result, sense: Sense, members: Sequence[Member], colour: str) -> list[_Tile]:
    if not members:
        return []
    pictures = [member.picture for member in members]
    maps = tiles.pipeline.saliency(result, pictures)[:, result.senses.index(sense)]
    overlays = []
    for member, saliency in zip(members, maps, strict=True):
        heat_map = with_map(tiles.image(member.picture), saliency, float(maps.max()), _HEAT_MAP_OPACITY)
        overlays.append(tiles.tile(member.picture, image=with_box(heat_map, member.box, colour)))
    return overlays


def _matrix(result: Result) -> list[tuple[_Query, Iterable[tuple[_Query, float, str]]]]:
    """Return the rows of D, with synonyms as neighbours. A row is a query and its (other query, D, colour) cells."""
    rho = result.analysis.evidence.rho
    params = result.request.params
    # With no picture nothing can be told apart, so such a query would pass for everyone's synonym.
    shown = np.flatnonzero([bool(query.pictures or query.theta) for query in result.analysis.top])
    order = shown[palette.block_order(rho[np.ix_(shown, shown)])]
    d = distinctness(rho[np.ix_(order, order)], params.alpha, params.beta)
    queries = []
    for index in order:
        outcome = result.selection.outcomes[index]
        queries.append(_Query(outcome.query.text, outcome.status, outcome.reason))
    rows: list[tuple[_Query, Iterable[tuple[_Query, float, str]]]] = []
    for query, values, colours in zip(queries, d.tolist(), palette.shades(d), strict=True):
        rows.append((query, zip(queries, values, colours, strict=True)))
    return rows


def _sample_evenly(items: Sequence[T], most: int) -> list[T]:
    """Return at most `most` items, evenly spaced from the first to the last."""
    positions = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(position)] for position in positions]
