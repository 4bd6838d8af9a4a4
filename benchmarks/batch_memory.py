"""Measures the memory of a batch's driver as the keywords go by.

python -m benchmarks.batch_memory [--keywords 1000] [--pictures 32]

The driver, the scheduler, a worker and the store are real. The task is a stand-in that needs no model: it asks the
driver for one more search, and then returns a pack of random pictures and embeddings.
"""

import argparse
import os
import tempfile
from dataclasses import astuple
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.machine import processor_name
from benchmarks.processes import in_new_process, peak_memory, visdis
from visdis.batch import cluster
from visdis.batch.answers import Answers
from visdis.batch.outcome import Outcome, Preview, Row
from visdis.batch.stored import store_result
from visdis.batch.worker import Finished, Job, Unfinished
from visdis.corpus.opening import OpenSource
from visdis.corpus.search import SearchesNeeded
from visdis.model.features import Patches
from visdis.packs.archive import new_archive
from visdis.packs.card import Models
from visdis.packs.measurements import Kind, add_patches, add_vectors
from visdis.store.searches import Fetch
from visdis.types import picture_id

EMBEDDING_SIZE = 128
PATCHES_PER_PICTURE = 16
KEYWORDS_PER_MEAN = 64  # of its own memory, which rises and falls as a row group of DuckDB fills


def stand_in_task(job: Job, answers: Answers, previous: Unfinished | None) -> Finished | Unfinished:
    """Ask for one search, and then return an outcome and a pack with one random picture for each result."""
    keyword = job.request.keyword
    if previous is None:
        return Unfinished(SearchesNeeded([f"round {keyword}"], 1), b"")
    hits = answers.pages[keyword][0].hits
    rng = np.random.default_rng(list(keyword.encode()))
    embeddings = {}
    thumbnails = {}
    fetches = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "run.visdis")
        with new_archive(file) as pack:
            for hit in hits:
                data = rng.bytes(1000)
                id = picture_id(data)
                pack.add(f"pictures/{id}", data)
                feature_map = rng.standard_normal((1, PATCHES_PER_PICTURE, EMBEDDING_SIZE), np.float32)
                add_patches(pack, id, Patches.compress(feature_map))
                embeddings[id] = rng.standard_normal(EMBEDDING_SIZE)
                thumbnails[id] = rng.integers(256, size=256)
                fetches.append(astuple(Fetch(f"{hit.location}#{keyword}", "", id)))
            pack.card.fetches = fetches
            models = Models(job.request.params.backbone, "random", "random", "random")
            add_vectors(pack, models, {Kind.WHOLE: embeddings, Kind.THUMBNAIL: thumbnails})
        previews = [Preview(keyword, "", list(embeddings)[:4])]
        row = Row(keyword, senses=[keyword], kept=len(hits), complete=True, previews=previews)
        return Finished(Outcome(row), file.read_bytes())


def own_memory() -> int:
    """Return this process's resident bytes. On Linux that leaves out mapped files, which the system may evict."""
    memory = psutil.Process().memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def run_batch(folder: str) -> tuple[list[int], list[int]]:
    """Run `visdis batch`, and return this process's own memory after each keyword, and its peak memory until then."""
    own = []
    peaks = []

    def store_and_measure(opened: OpenSource, outcome: Outcome, pack: bytes) -> Outcome:
        outcome = store_result(opened, outcome, pack)
        own.append(own_memory())
        peaks.append(peak_memory())
        return outcome

    with patch.object(cluster, "run_job", stand_in_task), patch.object(cluster, "store_result", store_and_measure):
        flags = ["--source=flickr", "--allow-private", "--meaning=off", "--workers=1", f"--cache={folder}"]
        exit_code = visdis("batch", f"{folder}/list.txt", *flags)
    assert exit_code == 0
    return own, peaks


def main() -> None:
    # Imported here, so that the driver's process does not load the test server.
    from tests.servers import Picture, Web
    from tests.shapes import png

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keywords", type=int, default=1000)
    parser.add_argument("--pictures", type=int, default=32, help="for each keyword")
    args = parser.parse_args()
    keywords = [f"shape{number}" for number in range(args.keywords)]
    results = [Picture(png("ring", number)) for number in range(args.pictures)]
    with tempfile.TemporaryDirectory() as folder, Web(dict.fromkeys(keywords, results)) as web:
        os.environ.update(web.environment())
        Path(folder, "list.txt").write_text("\n".join(keywords), encoding="utf-8")
        own, peaks = in_new_process(run_batch, folder).outcome
    print(processor_name())
    for tenths in (1, 2, 5, 10):
        count = args.keywords * tenths // 10
        recent = mean(own[:count][-KEYWORDS_PER_MEAN:])
        print(f"after {count} keywords: {recent / 1e6:.0f} MB of its own, {peaks[count - 1] / 1e6:.0f} MB at the peak")


if __name__ == "__main__":
    main()
