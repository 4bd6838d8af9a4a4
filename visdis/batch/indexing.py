"""Spreads the indexing of a folder over Dask's workers, which must see its files under the same paths."""

from collections.abc import Mapping, Sequence
from itertools import islice

from distributed import Client, as_completed

from visdis.batch.worker import shared_environment, use_environment
from visdis.encoders import Encoders
from visdis.errors import VisdisError
from visdis.library.embedding import PICTURES_PER_BATCH, decoded_batches, embed_images
from visdis.library.indexer import STEP, Indexer
from visdis.model.arrays import Arrays, Floats
from visdis.progress import Progress
from visdis.sources.locations import Locations
from visdis.types import Hit

_TASKS_PER_THREAD = 2  # that are under way at once


def index_on_cluster(client: Client, progress: Progress, indexer: Indexer) -> None:
    """Add what the workers can embed to the index. A file that they cannot read is left to this process."""
    indexed = indexer.read()
    lacking = indexer.lacking(indexed)
    done, total = len(indexed.hits), len(indexed.hits) + len(lacking)
    environment = shared_environment()
    batches = (lacking[start : start + PICTURES_PER_BATCH] for start in range(0, len(lacking), PICTURES_PER_BATCH))
    unsent = (client.submit(embed_files, batch, environment, pure=False) for batch in batches)
    threads = max(sum(client.nthreads().values()), 1)
    tasks = as_completed(list(islice(unsent, _TASKS_PER_THREAD * threads)), loop=client.loop)
    progress(STEP, done, total)
    for task in tasks:
        try:
            embeddings = task.result()
        except Exception as error:  # a task can raise anything, and Dask adds errors of its own
            raise VisdisError(f"A worker failed ({error}). Run the same command to go on from here.") from error
        indexer.add(embeddings)
        task.release()
        tasks.update(list(islice(unsent, 1)))
        done += len(embeddings)
        progress(STEP, done, total)


def embed_files(hits: Sequence[Hit], environment: Mapping[str, str]) -> dict[Hit, Floats]:
    """Return SigLIP's embedding of each file that can be read. The model stays loaded for the worker's next task."""
    use_environment(environment)
    encoders = Encoders()
    siglip = encoders.pictures(encoders.text.pictures)
    ids: dict[Hit, str] = {}
    embeddings: Arrays = {}
    for batch in decoded_batches(hits, Locations()):
        ids |= batch.ids
        for computed in embed_images(siglip, batch.images):
            embeddings |= computed
    return {hit: embeddings[id] for hit, id in ids.items()}
