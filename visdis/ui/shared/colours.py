"""A sense's colour follows from the run alone, so it is the same after a reload, in a link and on every page."""

import zlib
from collections.abc import Mapping, Sequence

from visdis.images.palette import COLOURS, GREY
from visdis.types import Bag, QueryAnalysis

Colours = Mapping[str | None, str]  # by a sense's name, and None for "none of these"

BLUE = "#3d93d6"
ORANGE = "#d9730d"
FAINT = "rgba(138, 143, 152, 0.45)"


def sense_colours(analysis: QueryAnalysis, bags: Sequence[Bag]) -> Colours:
    """Return a colour for each sense.

    Each candidate has a number that no slider changes, and a sense takes the colour of its largest candidate's number.
    So after a merge the larger part's colour stays, and after a split the larger part keeps it.
    """
    numbers = _candidate_numbers(analysis)
    sizes = {query.text: len(query.results) for query in analysis.top}
    wanted = {}
    for bag in bags:
        largest = max(bag.queries, key=lambda text: (sizes[text], -numbers[text]))
        wanted[bag.name] = numbers[largest]

    colours: dict[str | None, str] = {None: GREY}
    in_order = sorted(wanted, key=wanted.__getitem__)
    for name in in_order:
        colour = COLOURS[wanted[name] % len(COLOURS)]
        if colour not in colours.values():
            colours[name] = colour
    # A sense whose colour is taken gets the one that is least in use.
    for name in in_order:
        if name not in colours:
            colours[name] = min(COLOURS, key=list(colours.values()).count)
    return colours


def _candidate_numbers(analysis: QueryAnalysis) -> dict[str, int]:
    """Return each text query's position in the order of discovery, and a larger number for each group of results."""
    numbers = {}
    for query, match in zip(analysis.queries, analysis.matches, strict=True):
        if match.query is None:
            numbers[query.text] = len(analysis.corpus.queries) + zlib.crc32(query.text.encode())
        else:
            numbers[query.text] = match.query
    return numbers
