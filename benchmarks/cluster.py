"""Compares one Dask worker with two, on small keywords from a local server.

python -m benchmarks.cluster

A keyword has 8 pictures of its own in 2 senses. Only ResNet-18 embeds them, so that the cluster's own cost shows.
"""

import os
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.machine import processor_name
from benchmarks.processes import Cost, in_new_process, visdis
from tests.servers import Picture, Reply, Web
from tests.shapes import png

FLAGS = "--source=flickr", "--allow-private", "--backbone=resnet18", "--meaning=off"
# One worker is set against two on slow picture hosts. Searches take turns, as a service's limits hold for all workers.
SLOW_DOWNLOAD = 4.0  # seconds
SLOW_KEYWORDS = 16


def batch(count: int, workers: int, download: float) -> Cost:
    """Return the cost of `count` keywords whose pictures take `download` seconds each."""
    keywords = [f"shape{number}" for number in range(count)]
    catalogue: dict[str, list[Picture]] = {keyword: [] for keyword in keywords}
    for index, keyword in enumerate(keywords):
        for kind, number in product(("ring", "grid"), range(4 * index, 4 * index + 4)):
            catalogue[keyword].append(Picture(Reply(png(kind, number), delay=download)))
    with tempfile.TemporaryDirectory() as folder, Web(catalogue, latency=0.05) as web:
        os.environ.update(web.environment())
        Path(folder, "list.txt").write_text("\n".join(keywords), encoding="utf-8")
        cost = in_new_process(
            visdis, "batch", f"{folder}/list.txt", f"--cache={folder}", f"--workers={workers}", *FLAGS
        )
    assert not cost.outcome and len(web.requests("pictures")) == 8 * count
    return cost


def main() -> None:
    print(processor_name())
    one, two = (batch(SLOW_KEYWORDS, workers, SLOW_DOWNLOAD).seconds for workers in (1, 2))
    print(
        f"{SLOW_KEYWORDS} keywords at {SLOW_DOWNLOAD:g} s a download: "
        f"one worker {one:.0f} s, two {two:.0f} s, {one / two:.2f}x",
        flush=True,
    )


if __name__ == "__main__":
    main()
