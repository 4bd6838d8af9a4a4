"""The files of a folder's index. They hold embeddings and digests, and neither pictures nor their names."""

import hashlib
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from visdis.atomic import replacing
from visdis.model.arrays import Floats, Rows
from visdis.store.database import explained

_KEY_BYTES = 16
_MAX_SEGMENTS = 32  # before they are merged into one


def key_of(location: str, stamp: str) -> bytes:
    """Return the key of a picture in the index. It changes when the file does."""
    text = f"{location}\0{stamp}".encode(errors="surrogatepass")
    return hashlib.blake2b(text, digest_size=_KEY_BYTES).digest()


class FolderIndex:
    """The embeddings of one source's pictures, in segment files that are written whole and never changed."""

    def __init__(self, indexes: Path, source: str) -> None:
        self._folder = indexes / _digest(source)
        self._marker = self._folder / "unfinished"

    def read(self, encoder: str, keys: Sequence[bytes]) -> tuple[Rows, Floats]:
        """Return the positions of the keys that this encoder has embedded, and their embeddings in float16."""
        if not self._segments(encoder):
            return np.zeros(0, np.intp), np.zeros((0, 0), np.float16)
        with self._lock():
            segments = self._segments(encoder)
            positions, embeddings = _gather(segments, keys)
            if len(segments) > _MAX_SEGMENTS:
                self.add(encoder, [keys[position] for position in positions], embeddings)
                for segment in segments:
                    segment.unlink(missing_ok=True)
        return positions, embeddings

    def add(self, encoder: str, keys: Sequence[bytes], embeddings: Floats) -> None:
        """Write one more segment. Any number of processes may do so at once."""
        if not keys:
            return
        key_rows = np.frombuffer(b"".join(keys), np.uint8).reshape(-1, _KEY_BYTES)
        segment = self._folder / f"{_digest(encoder)}-{uuid.uuid4().hex}.safetensors"
        with explained(self._folder), replacing(segment) as temporary:
            save_file({"keys": key_rows, "embeddings": np.ascontiguousarray(embeddings, np.float16)}, temporary)

    def exists(self) -> bool:
        """Return whether indexing has ever been started."""
        return self._folder.exists()

    @property
    def unfinished(self) -> str:
        """A text that is empty unless indexing was started and has not finished. Each start and stop changes it."""
        with suppress(FileNotFoundError):
            return self._marker.read_text(encoding="ascii")
        return ""

    def mark_unfinished(self) -> None:
        """Tell searches to use what is there, and not to embed the rest themselves."""
        with explained(self._folder), replacing(self._marker) as temporary:
            temporary.write_text(uuid.uuid4().hex, encoding="ascii")

    def mark_finished(self) -> None:
        self._marker.unlink(missing_ok=True)

    def _segments(self, encoder: str) -> list[Path]:
        return sorted(self._folder.glob(f"{_digest(encoder)}-*.safetensors"))

    def _lock(self) -> FileLock:
        """Return the lock that keeps one process from merging segments while another reads them."""
        return FileLock(self._folder / "lock")


def _gather(segments: Sequence[Path], keys: Sequence[bytes]) -> tuple[Rows, Floats]:
    position_of = {key: position for position, key in enumerate(keys)}
    is_found = np.zeros(len(keys), bool)
    embeddings = np.zeros((len(keys), 0), np.float16)
    for segment in segments:
        try:
            arrays = load_file(segment)
        except (SafetensorError, FileNotFoundError):  # as after a power cut. Its pictures are indexed again
            segment.unlink(missing_ok=True)
            continue
        if not embeddings.shape[1]:
            embeddings = np.zeros((len(keys), arrays["embeddings"].shape[1]), np.float16)
        positions = np.array([position_of.get(key.tobytes(), -1) for key in arrays["keys"]], np.intp)
        is_wanted = positions >= 0
        embeddings[positions[is_wanted]] = arrays["embeddings"][is_wanted]
        is_found[positions[is_wanted]] = True
    return np.flatnonzero(is_found), embeddings if is_found.all() else embeddings[is_found]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
