"""Times a newcomer's first search of Commons, from a local server with Wikimedia's limits and 50 ms of latency.

python -m benchmarks.first_search [--share 0.5] [--contact] [--until-senses]

The times include the imports and the loading of the models, and not their download. For Linux and macOS.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from benchmarks.machine import processor_name
from benchmarks.paper_scale import KEYWORD, LATENCY, QUERIES
from benchmarks.processes import in_new_process
from benchmarks.scenes import KINDS, jpeg
from tests.servers import Picture, Web
from tests.sources.web.wikimedia import WikimediaLimits, loopback_as_wikimedia
from visdis.params import PRESETS
from visdis.types import Preview

RESULTS, PICTURES, CANDIDATES = (PRESETS["quick"][name] for name in ("results", "pictures", "candidates"))
_numbers = count()


class Enough(Exception):
    """The first senses have come."""


def drawn(kinds: Sequence[str], number: int) -> list[Picture]:
    return [Picture(jpeg(kinds[n % len(kinds)], next(_numbers))) for n in range(number)]


def now() -> tuple[float, float]:
    return time.time(), time.process_time()


def search(cache: str, until_senses: bool) -> dict[str, tuple[float, float]]:
    """Run the search, and return when each event first happened, by the wall clock and in seconds of CPU."""
    from visdis.pipeline.workspace import make_request, open_pipeline

    seen: dict[str, tuple[float, float]] = {}

    def show(preview: Preview) -> None:
        senses = f"{len(preview.senses or ())} senses from {len(preview.pictures)} results"
        seen.setdefault(senses if preview.senses else "the first result", now())
        if preview.senses and until_senses:
            raise Enough

    pipeline = replace(open_pipeline(cache, allow_private=True), preview=show)
    with loopback_as_wikimedia(), suppress(Enough):
        result = pipeline.run(make_request(pipeline, KEYWORD, "commons", queries=QUERIES[:CANDIDATES]))
        seen[f"{len(result.senses)} final senses, {len(result.skipped)} pictures lost"] = now()
    return seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--share", type=float, default=1, help="the share of its stated limits that the server allows")
    parser.add_argument("--contact", action="store_true", help="name a contact")
    parser.add_argument("--until-senses", action="store_true", help="stop at the first senses")
    args = parser.parse_args()
    print(processor_name())
    found = {KEYWORD: drawn(KINDS, RESULTS)}
    found |= {query: drawn([KINDS[n % len(KINDS)]], PICTURES) for n, query in enumerate(QUERIES[:CANDIDATES])}
    limits = WikimediaLimits(args.share)
    with tempfile.TemporaryDirectory() as cache, Web(found, latency=LATENCY, limits=limits) as web:
        os.environ.update(web.environment() | ({} if args.contact else {"VISDIS_CONTACT": ""}))
        start = time.time()
        for event, (moment, cpu) in in_new_process(search, cache, args.until_senses).outcome.items():
            print(f"{moment - start:6.1f} s  ({cpu:5.1f} s of CPU)  {event}")
    calls = len(web.requests("commons")) + len(web.requests("wikipedia"))
    print(f"{calls} API calls and {len(web.requests('pictures'))} downloads, of which {limits.refused.total()} refused")


if __name__ == "__main__":
    main()
