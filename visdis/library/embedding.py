"""Reads, decodes and embeds the user's files in batches, and keeps no copy of them."""

import os
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

from PIL import Image

from visdis.encoders.base import PictureEncoder
from visdis.errors import BadPicture
from visdis.images.decode import compact, decode
from visdis.model.arrays import Arrays
from visdis.sources.base import PictureReader
from visdis.types import Hit, Skipped, picture_id

PICTURES_PER_BATCH = 64  # that are decoded ahead, and saved as one segment of the index
_MAX_DECODING_THREADS = 16

_Decoded = tuple[str, Image.Image] | BadPicture


@dataclass
class Batch:
    """Some files, decoded at the size that the store would keep, so that both give one id and one embedding."""

    ids: dict[Hit, str] = field(default_factory=dict)
    images: dict[str, Image.Image] = field(default_factory=dict)  # by id
    skipped: list[Skipped] = field(default_factory=list)


def decoded_batches(hits: Sequence[Hit], reader: PictureReader) -> Generator[Batch]:
    """Yield the files in batches. Threads decode the next batch while the caller embeds this one."""
    threads = min(os.cpu_count() or 1, _MAX_DECODING_THREADS)
    with ThreadPoolExecutor(threads) as pool, closing(reader.read(hits)) as files:

        def start_batch() -> list[tuple[Hit, Future[_Decoded]]]:
            return [(hit, pool.submit(_decode, data)) for hit, data in islice(files, PICTURES_PER_BATCH)]

        started = start_batch()
        while started:
            batch = _finished(started)
            started = start_batch()
            yield batch


def embed_images(encoder: PictureEncoder, images: dict[str, Image.Image]) -> Generator[Arrays]:
    """Yield the embeddings by id, as many at a time as the encoder takes."""
    ids = list(images)
    while ids:
        some, ids = ids[: encoder.batch_size], ids[encoder.batch_size :]
        yield dict(zip(some, encoder.encode([images[id] for id in some]).whole, strict=True))


def _decode(data: bytes | BadPicture) -> _Decoded:
    if isinstance(data, BadPicture):
        return data
    try:
        small = compact(data)  # which decodes a large JPEG at a fraction of its size
        return picture_id(small), decode(small)
    except BadPicture as fault:
        return fault


def _finished(started: Iterable[tuple[Hit, Future[_Decoded]]]) -> Batch:
    batch = Batch()
    for hit, future in started:
        outcome = future.result()
        if isinstance(outcome, BadPicture):
            batch.skipped.append(Skipped(hit.file, str(outcome)))
        else:
            id, image = outcome
            batch.ids[hit] = id
            batch.images[id] = image
    return batch
