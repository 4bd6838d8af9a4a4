"""Turns hits into stored, embedded pictures. Every hit ends as a picture, or with the reason why there is none."""

from collections import Counter, deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from statistics import mode

from PIL import Image

from visdis.corpus.feature_writer import FeatureWriter
from visdis.encoders.base import PictureEncoder
from visdis.errors import BadPicture, Unavailable
from visdis.images.decode import compact, decode
from visdis.model.arrays import Vectors
from visdis.progress import Progress, while_waiting
from visdis.sources.base import PictureReader
from visdis.store import Store
from visdis.store.searches import Fetch
from visdis.types import Hit, Picture, Skipped, picture_id

MIN_URLS_OF_PLACEHOLDER = 8  # that serve one and the same picture. A real photo seldom has more than a few
_DECODING_THREADS = 4  # enough to keep ahead of a GPU on thumbnails
_MAX_DECODED_AHEAD = 64  # pictures that wait for the encoder, which is a GPU's batch

Decoded = tuple[str, Image.Image | None] | BadPicture  # an id, and the pixels unless the features are stored


@dataclass
class PictureLoader:
    """Loads the pictures of one snapshot, and embeds them with one encoder."""

    store: Store
    snapshot: int
    encoder: PictureEncoder
    reader: PictureReader  # reads the source's hits
    files: PictureReader  # reads what the user named by path or URL
    progress: Progress
    closed: bool = False  # the snapshot is an earlier one, whose fetches stand as they were

    def __post_init__(self) -> None:
        self.vectors: Vectors = {}  # of the loaded pictures, by id
        self._hits: dict[str, Hit] = {}  # the loaded ones, by location
        self._fetches: dict[str, Fetch] = {}  # by location
        self._url_counts: Counter[str | None] = Counter()  # by picture id

    def load(self, hits: Iterable[Hit], step: str, *, files: bool = False) -> tuple[Picture, ...]:
        """Fetch and embed whatever the store lacks, and return the usable pictures.

        `step` labels the progress bar. `files` says that the user named these hits, and not the source.
        """
        hits = list(hits)
        new = {hit.location: hit for hit in hits if hit.location not in self._hits}
        if new:
            self._load_new(new, self.files if files else self.reader, step)
        return self.pictures(hits)

    def fetch(self, hits: Iterable[Hit], step: str) -> Generator[Picture]:
        """Store pictures for a later `load`, and yield them as they arrive. It needs no model."""
        wanted = {hit.location: hit for hit in hits}
        stamps = self._read_stored_fetches(wanted, self.reader)
        failed = {location for location, fetch in self._fetches.items() if not fetch.picture}
        todo = [hit for location, hit in wanted.items() if location not in failed]
        fetches = []
        try:
            with while_waiting(self.progress) as report, closing(self._decoded(todo, self.reader, set())) as outcomes:
                report(step, 0, len(todo))
                for hit, outcome in outcomes:
                    fetch = _as_fetch(hit, stamps, outcome)
                    fetches.append(fetch)
                    if fetch.picture:
                        yield Picture(fetch.picture, hit)
                    report(step, len(fetches), len(todo))
        finally:
            if fetches:
                self.store.searches.add_fetches(self.snapshot, fetches)

    def pictures(self, hits: Iterable[Hit], query: str = "") -> tuple[Picture, ...]:
        """Return the usable pictures among hits that have been loaded."""
        pictures = []
        for hit in hits:
            if self._fault(hit) is None:
                id = str(self._fetches[hit.location].picture)
                pictures.append(Picture(id, hit, query))
        return tuple(pictures)

    def skipped(self) -> tuple[Skipped, ...]:
        """Return the loaded hits that are not usable, with the reasons."""
        skipped = []
        for hit in self._hits.values():
            fault = self._fault(hit)
            if fault:
                skipped.append(Skipped(hit.file, fault))
        return tuple(skipped)

    def outcome(self, hit: Hit) -> Fetch:
        """Return how reading a loaded hit ended. A placeholder counts as a failure."""
        fetch = self._fetches[hit.location]
        fault = self._fault(hit)
        return replace(fetch, picture=None, reason=fault) if fault else fetch

    def missing(self) -> tuple[str, ...]:
        """Return a sentence on the pictures that failed for a temporary reason, if any have."""
        reasons = self._temporary_failures()
        if not reasons:
            return ()
        return (f"{len(reasons)} of {len(self._hits)} pictures could not be downloaded ({mode(reasons)}).",)

    def require_most(self) -> None:
        """Raise Unavailable if over half of the pictures failed for now, as senses found in the rest are a guess."""
        if 2 * len(self._temporary_failures()) > len(self._hits):
            raise Unavailable(f"{self.missing()[0]} That leaves too few to judge by. Run again to fetch the rest.")

    def _load_new(self, hits: dict[str, Hit], reader: PictureReader, step: str) -> None:
        stamps = self._read_stored_fetches(hits, reader)
        ids = {self._fetches[location].picture for location in hits if location in self._fetches}
        unread_ids = filter(None, ids - self.vectors.keys())
        self.vectors |= self.store.computed.vectors(self.encoder.key, unread_ids)
        todo = [hit for location, hit in hits.items() if not self._is_done(location)]
        if todo:
            with while_waiting(self.progress) as report:
                self._fetch_and_embed(todo, reader, stamps, report, step)
        self._hits |= hits
        self._url_counts.update(self._fetches[location].picture for location, hit in hits.items() if hit.remote)

    def _temporary_failures(self) -> list[str]:
        fetches = (self._fetches[location] for location in self._hits)
        return [str(fetch.reason) for fetch in fetches if fetch.passing]

    def _read_stored_fetches(self, hits: dict[str, Hit], reader: PictureReader) -> dict[str, str]:
        """Take over the stored fetches that are still valid, and return each location's stamp."""
        stamps = {location: reader.stamp(hit) for location, hit in hits.items()}
        required_stamps = {}
        for location, hit in hits.items():
            required_stamps[location] = None if hit.remote or self.closed else stamps[location]
        for location, (fetch, is_due) in self.store.searches.fetches(self.snapshot, required_stamps).items():
            if self._is_valid(fetch, stamps[location], is_due=is_due):
                self._fetches[location] = fetch
        return stamps

    def _fault(self, hit: Hit) -> str | None:
        fetch = self._fetches[hit.location]
        urls = self._url_counts[fetch.picture]
        if fetch.picture and hit.remote and urls >= MIN_URLS_OF_PLACEHOLDER:
            return f"placeholder (served for {urls} URLs)"
        return fetch.reason

    def _is_valid(self, fetch: Fetch, stamp: str, *, is_due: bool) -> bool:
        """Return whether a stored fetch needs no repeat. A failure does if the file changed or a retry is due."""
        if fetch.picture:
            return self.store.pictures.has(fetch.picture)
        return self.closed or (fetch.stamp == stamp and not is_due)

    def _is_done(self, location: str) -> bool:
        fetch = self._fetches.get(location)
        return fetch is not None and (fetch.picture is None or fetch.picture in self.vectors)

    def _fetch_and_embed(
        self, hits: Sequence[Hit], reader: PictureReader, stamps: dict[str, str], progress: Progress, step: str
    ) -> None:
        writer = FeatureWriter(self.store, self.snapshot, self.encoder, self.vectors)
        progress(step, 0, len(hits))
        try:
            with closing(self._decoded(hits, reader, writer.embedded)) as outcomes:
                for done, (hit, outcome) in enumerate(outcomes, start=1):
                    fetch = _as_fetch(hit, stamps, outcome)
                    if not isinstance(outcome, BadPicture):
                        writer.add_picture(*outcome)
                    if fetch != self._fetches.get(hit.location):
                        writer.add_fetch(fetch)
                    self._fetches[hit.location] = fetch
                    progress(step, done, len(hits))
            writer.finish()
        finally:
            writer.save()

    def _decoded(
        self, hits: Sequence[Hit], reader: PictureReader, embedded: set[str]
    ) -> Generator[tuple[Hit, Decoded]]:
        """Yield each hit's decoded picture. Downloading and decoding run ahead of the caller."""
        stored = self._stored_ids(hits)
        from_store = ((hit, self.store.pictures.get(id)) for hit, id in stored.items())
        unread = [hit for hit in hits if hit not in stored]
        ahead: deque[tuple[Hit, Future[Decoded]]] = deque()
        with ThreadPoolExecutor(_DECODING_THREADS) as pool, closing(reader.read(unread)) as from_reader:
            for hit, data in chain(from_store, from_reader):
                ahead.append((hit, pool.submit(self._store_and_decode, data, embedded)))
                while ahead and (len(ahead) > _MAX_DECODED_AHEAD or ahead[0][1].done()):
                    first, future = ahead.popleft()
                    yield first, future.result()
            for hit, future in ahead:
                yield hit, future.result()

    def _stored_ids(self, hits: Sequence[Hit]) -> dict[Hit, str]:
        """Return the picture id of each hit whose file is intact in the store."""
        ids = {}
        for hit in hits:
            fetch = self._fetches.get(hit.location)
            if fetch and fetch.picture and self.store.pictures.has(fetch.picture, intact=True):
                ids[hit] = fetch.picture
        return ids

    def _store_and_decode(self, data: bytes | BadPicture, embedded: set[str]) -> Decoded:
        if isinstance(data, BadPicture):
            return data
        if picture_id(data) in embedded:
            return self.store.pictures.put(data), None
        try:
            compacted = compact(data)  # which leaves a stored picture as it is
            image = decode(compacted)
        except BadPicture as fault:
            return fault
        return self.store.pictures.put(compacted), image


def _as_fetch(hit: Hit, stamps: dict[str, str], outcome: Decoded) -> Fetch:
    if isinstance(outcome, BadPicture):
        return Fetch(hit.location, stamps[hit.location], reason=str(outcome), passing=outcome.passing)
    return Fetch(hit.location, stamps[hit.location], outcome[0])
