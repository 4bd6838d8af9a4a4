"""From hits to stored, embedded pictures. Every hit ends as a picture or with a reason."""

from collections import Counter, deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from statistics import mode

from PIL import Image

from visdis.encoders.base import PictureEncoder
from visdis.errors import BadPicture, NotStored, Unavailable
from visdis.images.decode import compact, decode
from visdis.model.arrays import Vectors
from visdis.pipeline.support.feature_writer import FeatureWriter
from visdis.progress import Progress, while_waiting
from visdis.sources.base import PictureReader
from visdis.store import Store
from visdis.store.searches import Fetch
from visdis.types import Hit, Picture, Skipped, picture_id

PLACEHOLDER = 8  # URLs that serve one and the same picture: real photos seldom have more than a few
_DECODERS = 4  # threads, which keep ahead of a GPU on thumbnails
_AHEAD = 64  # pictures decoded before the encoder asks, which is a GPU's batch

Decoded = tuple[str, Image.Image | None] | BadPicture  # without the pixels where the features are known


@dataclass
class PictureLoader:
    """The pictures of one snapshot, as one backbone sees them."""

    store: Store
    snapshot: int
    encoder: PictureEncoder
    reader: PictureReader  # of the source's hits
    files: PictureReader  # of those that the user named by path or URL
    progress: Progress
    closed: bool = False
    stored_only: bool = False

    def __post_init__(self) -> None:
        self.vectors: Vectors = {}
        self._hits: dict[str, Hit] = {}
        self._fetches: dict[str, Fetch] = {}
        self._urls: Counter[str | None] = Counter()

    def load(self, hits: Iterable[Hit], step: str, *, files: bool = False) -> tuple[Picture, ...]:
        """The usable ones, after fetching and embedding whatever the store lacks."""
        hits, reader = list(hits), self.files if files else self.reader
        if new := {hit.location: hit for hit in hits if hit.location not in self._hits}:
            stamps = self._recall(new, reader)
            ids = {self._fetches[at].picture for at in new if at in self._fetches}
            self.vectors |= self.store.computed.vectors(self.encoder.key, filter(None, ids - self.vectors.keys()))
            if todo := [hit for at, hit in new.items() if not self._complete(at)]:
                if self.stored_only:
                    raise NotStored
                with while_waiting(self.progress) as report:
                    self._work(todo, reader, stamps, report, step)
            self._hits |= new
            self._urls.update(self._fetches[at].picture for at, hit in new.items() if hit.remote)
        return self.pictures(hits)

    def fetch(self, hits: Iterable[Hit], step: str) -> Generator[Picture]:
        """Stores pictures for a later `load`, and yields them as they arrive. It needs no model."""
        wanted = {hit.location: hit for hit in hits}
        stamps, fetched = self._recall(wanted, self.reader), []
        todo = [hit for at, hit in wanted.items() if at not in self._fetches or self._fetches[at].picture]
        try:
            with while_waiting(self.progress) as report, closing(self._decoded(todo, self.reader, set())) as outcomes:
                report(step, 0, len(todo))
                for hit, outcome in outcomes:
                    fetched.append(fetch := _as_fetch(hit, stamps, outcome))
                    if fetch.picture:
                        yield Picture(fetch.picture, hit)
                    report(step, len(fetched), len(todo))
        finally:
            if fetched:
                self.store.searches.add_fetches(self.snapshot, fetched)

    def pictures(self, hits: Iterable[Hit], query: str = "") -> tuple[Picture, ...]:
        """Those of the loaded hits that are usable."""
        usable = (hit for hit in hits if self._fault(hit) is None)
        return tuple(Picture(str(self._fetches[hit.location].picture), hit, query) for hit in usable)

    def skipped(self) -> tuple[Skipped, ...]:
        return tuple(Skipped(hit.file, fault) for hit in self._hits.values() if (fault := self._fault(hit)))

    def outcome(self, hit: Hit) -> Fetch:
        """Of a loaded hit, where a placeholder counts as a fault."""
        fetch, fault = self._fetches[hit.location], self._fault(hit)
        return replace(fetch, picture=None, reason=fault) if fault else fetch

    def missing(self) -> tuple[str, ...]:
        """A sentence on the pictures that a passing fault has kept back so far, if it has."""
        if not (reasons := self._kept_back()):
            return ()
        return (f"{len(reasons)} of {len(self._hits)} pictures could not be downloaded ({mode(reasons)}).",)

    def require_most(self) -> None:
        """Senses found in less than half of the pictures would be a guess."""
        if 2 * len(self._kept_back()) > len(self._hits):
            raise Unavailable(f"{self.missing()[0]} That leaves too few to judge by. Run again to fetch the rest.")

    def _kept_back(self) -> list[str]:
        return [str(fetch.reason) for fetch in map(self._fetches.__getitem__, self._hits) if fetch.passing]

    def _recall(self, hits: dict[str, Hit], reader: PictureReader) -> dict[str, str]:
        """Takes in the stored fetches that still stand, and returns each location's stamp."""
        stamps = {location: reader.stamp(hit) for location, hit in hits.items()}
        wanted = {location: None if hit.remote or self.closed else stamps[location] for location, hit in hits.items()}
        known = self.store.searches.fetches(self.snapshot, wanted)
        self._fetches |= {at: fetch for at, (fetch, due) in known.items() if self._stands(fetch, stamps[at], due=due)}
        return stamps

    def _fault(self, hit: Hit) -> str | None:
        fetch = self._fetches[hit.location]
        if fetch.picture and hit.remote and self._urls[fetch.picture] >= PLACEHOLDER:
            return f"placeholder (served for {self._urls[fetch.picture]} URLs)"
        return fetch.reason

    def _stands(self, fetch: Fetch, stamp: str, *, due: bool) -> bool:
        if fetch.picture:
            return self.store.pictures.has(fetch.picture)
        return self.closed or (fetch.stamp == stamp and not due)

    def _complete(self, location: str) -> bool:
        fetch = self._fetches.get(location)
        return fetch is not None and (fetch.picture is None or fetch.picture in self.vectors)

    def _work(
        self, hits: Sequence[Hit], reader: PictureReader, stamps: dict[str, str], progress: Progress, step: str
    ) -> None:
        writer = FeatureWriter(self.store, self.snapshot, self.encoder, self.vectors)
        progress(step, 0, len(hits))
        try:
            with closing(self._decoded(hits, reader, writer.embedded)) as outcomes:
                for done, (hit, outcome) in enumerate(outcomes, start=1):
                    location, fetch = hit.location, _as_fetch(hit, stamps, outcome)
                    if not isinstance(outcome, BadPicture):
                        writer.add_picture(*outcome)
                    if fetch != self._fetches.get(location):
                        writer.add_fetch(fetch)
                    self._fetches[location] = fetch
                    progress(step, done, len(hits))
            writer.finish()
        finally:
            writer.save()

    def _decoded(self, hits: Sequence[Hit], reader: PictureReader, known: set[str]) -> Generator[tuple[Hit, Decoded]]:
        """Downloads and decoding run ahead of the embedding."""
        ahead: deque[tuple[Hit, Future[Decoded]]] = deque()
        ids = {hit: fetch.picture for hit in hits if (fetch := self._fetches.get(hit.location)) and fetch.picture}
        stored = {hit: id for hit, id in ids.items() if self.store.pictures.has(id, intact=True)}
        from_store = ((hit, self.store.pictures.get(id)) for hit, id in stored.items())
        with ThreadPoolExecutor(_DECODERS) as pool, closing(reader.read([h for h in hits if h not in stored])) as read:
            for hit, data in chain(from_store, read):
                ahead.append((hit, pool.submit(self._decode, data, known)))
                while ahead and (len(ahead) > _AHEAD or ahead[0][1].done()):
                    first, future = ahead.popleft()
                    yield first, future.result()
            yield from ((hit, future.result()) for hit, future in ahead)

    def _decode(self, data: bytes | BadPicture, known: set[str]) -> Decoded:
        """Compacting a stored picture leaves it as it is."""
        if isinstance(data, BadPicture):
            return data
        if picture_id(data) in known:
            return self.store.pictures.put(data), None
        try:
            image = decode(kept := compact(data))
        except BadPicture as fault:
            return fault
        return self.store.pictures.put(kept), image


def _as_fetch(hit: Hit, stamps: dict[str, str], outcome: Decoded) -> Fetch:
    if isinstance(outcome, BadPicture):
        return Fetch(hit.location, stamps[hit.location], reason=str(outcome), passing=outcome.passing)
    return Fetch(hit.location, stamps[hit.location], outcome[0])
