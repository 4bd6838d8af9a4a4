"""From hits to stored, embedded pictures. Every hit ends as a picture or with a reason."""

from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from PIL import Image

from visdis.errors import BadPicture, VisdisError
from visdis.model import Hit, Picture, Progress, Skipped
from visdis.steps.intake import Intake, Vectors
from visdis.store import Store
from visdis.store.searches import Fetch
from visdis.vision.decode import MAX_BYTES, compact, decode, read_file
from visdis.vision.embed import Embedder

PLACEHOLDER = 8  # URLs that serve one and the same picture
_DECODERS = 4
_FEWEST_WITNESSES = 8

Arrival = tuple[str, bytes | BadPicture | None]  # a location and its bytes; None is a local file, still to be read


class Library:
    """The pictures of one snapshot, as one backbone sees them."""

    def __init__(self, store: Store, snapshot: int, embedder: Embedder, *, allow_private: bool, closed: bool) -> None:
        self.embedder = embedder
        self.vectors: Vectors = {}
        self._store, self._snapshot, self._allow_private, self._closed = store, snapshot, allow_private, closed
        self._hits: dict[str, Hit] = {}
        self._fetches: dict[str, Fetch] = {}
        self._urls: Counter[str | None] = Counter()

    def add(self, hits: Iterable[Hit], progress: Progress, step: str) -> None:
        """Fetch and embed whatever the store lacks."""
        new = {hit.location: hit for hit in hits if hit.location not in self._hits}
        if not new:
            return
        stamps = {location: self._stamp(hit) for location, hit in new.items()}
        wanted = {location: None if hit.remote or self._closed else stamps[location] for location, hit in new.items()}
        known = self._store.searches.fetches(self._snapshot, wanted)
        self._fetches |= {at: fetch for at, (fetch, due) in known.items() if self._stands(fetch, stamps[at], due=due)}
        ids = {self._fetches[at].picture for at in new if at in self._fetches}
        self.vectors |= self._store.computed.vectors(self.embedder.key, filter(None, ids - self.vectors.keys()))
        if todo := [hit for at, hit in new.items() if not self._complete(at)]:
            # A few dead links prove nothing about the connection, and may be all that an interrupted run left.
            untried = {at for at, hit in new.items() if hit.remote and at not in known}
            enough = len(untried) >= max(_FEWEST_WITNESSES, len(new) / 2)
            self._work(todo, stamps, progress, step, witnesses=untried if enough else set())
        self._hits |= new
        self._urls.update(self._fetches[at].picture for at, hit in new.items() if hit.remote)

    def pictures(self, hits: Iterable[Hit], query: str = "") -> tuple[Picture, ...]:
        """Those of the added hits that are usable."""
        usable = (hit for hit in hits if self._fault(hit) is None)
        return tuple(Picture(str(self._fetches[hit.location].picture), hit, query) for hit in usable)

    def skipped(self) -> tuple[Skipped, ...]:
        return tuple(Skipped(hit.file, fault) for hit in self._hits.values() if (fault := self._fault(hit)))

    def _fault(self, hit: Hit) -> str | None:
        fetch = self._fetches[hit.location]
        if fetch.picture and hit.remote and self._urls[fetch.picture] >= PLACEHOLDER:
            return f"placeholder (served for {self._urls[fetch.picture]} URLs)"
        return fetch.reason

    def _stamp(self, hit: Hit) -> str:
        if hit.remote:  # a refusal holds only until the user allows more
            return "private allowed" if self._allow_private else ""
        try:
            status = Path(hit.location).stat()
        except (OSError, ValueError):
            return ""
        return f"{status.st_size} {status.st_mtime_ns} {status.st_mode}"

    def _stands(self, fetch: Fetch, stamp: str, *, due: bool) -> bool:
        if fetch.picture:
            return self._store.pictures.path(fetch.picture).exists()
        return self._closed or (fetch.stamp == stamp and not due)

    def _complete(self, location: str) -> bool:
        fetch = self._fetches.get(location)
        return fetch is not None and (fetch.picture is None or fetch.picture in self.vectors)

    def _work(
        self, hits: Sequence[Hit], stamps: dict[str, str], progress: Progress, step: str, *, witnesses: set[str]
    ) -> None:
        """If none of the URLs in `witnesses` can be reached, the connection is at fault and not they."""
        intake = Intake(self._store, self._snapshot, self.embedder, self.vectors)
        unreached = []
        progress(step, 0, len(hits))
        try:
            with closing(self._decoded(hits)) as outcomes:
                for done, (location, outcome) in enumerate(outcomes, start=1):
                    if isinstance(outcome, BadPicture):
                        fetch = Fetch(location, stamps[location], reason=str(outcome), passing=outcome.passing)
                    else:
                        fetch = Fetch(location, stamps[location], outcome[0])
                        intake.add_picture(*outcome)
                    if fetch.passing:
                        unreached.append(fetch)
                    elif location not in self._fetches:
                        intake.add_fetch(fetch)
                    self._fetches[location] = fetch
                    progress(step, done, len(hits))
            if witnesses and witnesses <= {fetch.location for fetch in unreached}:
                raise VisdisError(
                    f"None of {len(witnesses)} pictures could be downloaded ({unreached[0].reason}). "
                    "Check the connection and run again: what is stored so far is kept."
                )
            for fetch in unreached:
                intake.add_fetch(fetch)
            intake.finish()
        finally:
            intake.save()

    def _decoded(self, hits: Sequence[Hit]) -> Generator[tuple[str, tuple[str, Image.Image] | BadPicture]]:
        """Downloads and decoding run a batch ahead of the embedding."""
        ahead: deque[tuple[str, Future[tuple[str, Image.Image] | BadPicture]]] = deque()
        with ThreadPoolExecutor(_DECODERS) as pool:
            for location, data in self._arrivals(hits):
                ahead.append((location, pool.submit(self._decode, location, data)))
                if len(ahead) > self.embedder.batch_size:
                    location, future = ahead.popleft()
                    yield location, future.result()
            yield from ((location, future.result()) for location, future in ahead)

    def _arrivals(self, hits: Sequence[Hit]) -> Iterator[Arrival]:
        urls = [hit.location for hit in hits if hit.remote and hit.location not in self._fetches]
        yield from ((hit.location, None) for hit in hits if not hit.remote or hit.location in self._fetches)
        if urls:
            from visdis.sources.web.download import download

            with closing(download(urls, allow_private=self._allow_private, max_bytes=MAX_BYTES)) as downloads:
                yield from downloads

    def _decode(self, location: str, data: bytes | BadPicture | None) -> tuple[str, Image.Image] | BadPicture:
        if isinstance(data, BadPicture):
            return data
        if (fetch := self._fetches.get(location)) and fetch.picture:
            return fetch.picture, decode(self._store.pictures.get(fetch.picture))
        try:
            kept = compact(read_file(Path(location)) if data is None else data)
        except BadPicture as fault:
            return fault
        return self._store.pictures.put(kept), decode(kept)
