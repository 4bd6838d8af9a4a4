"""The ZIP of a pack. Members are read by name and never unpacked, so no name can lead outside it."""

import glob
import hashlib
import io
import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from visdis.environment import VERSION
from visdis.errors import VisdisError
from visdis.packs.card import FORMAT, Card, Versioned

SUFFIX = ".visdis"
MAX_BYTES = 4_000_000_000
MAX_PICTURES = 100_000
MAX_OPEN_PACKS = 16  # whose directories and tables stay in memory
_CARD = "pack.json"
# A pack may unpack to this many times its size. Pictures and features hardly shrink, so a real one has 1.2.
_MAX_UNPACKED_RATIO = 3
_MAX_EXTRA_UNPACKED_BYTES = 10_000_000  # for a small pack that is mostly text
_MAX_MEMBERS = 2 * MAX_PICTURES + 100  # a picture has two: its file and its feature map


class _ClosedBetweenReads(io.RawIOBase):
    """A file that is open only while it is read, as Windows can neither replace nor delete an open one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._status = _status(path)
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        size, _ = self._status
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: size}[whence]
        if origin + offset < 0:
            raise OSError("before the start of the file")
        self._position = origin + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        if not self._path.exists() or _status(self._path) != self._status:
            raise VisdisError(f"{self._path.name} was replaced or removed while it was in use. Open it again.")
        with self._path.open("rb") as file:
            file.seek(self._position)
            count = file.readinto(buffer)
        self._position += count
        return count


class Archive:
    """A pack that is open for reading. `card` is its pack.json, and `digest` changes whenever its content does."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self.explained():
            size = path.stat().st_size
            if size > MAX_BYTES:
                raise VisdisError(too_large(path))
            self._zip = ZipFile(_ClosedBetweenReads(path))
            members = self._zip.infolist()
            if len(members) > _MAX_MEMBERS:
                raise VisdisError(too_large(path))
            if sum(member.file_size for member in members) > _MAX_UNPACKED_RATIO * size + _MAX_EXTRA_UNPACKED_BYTES:
                raise ValueError("It unpacks to far more than its size.")
            if {member.compress_type for member in members} - {ZIP_STORED, ZIP_DEFLATED}:
                raise ValueError("It uses a compression that inflates without a bound.")
            self.card = self._read_card()
        checksums = [(member.filename, member.CRC) for member in members]
        self.digest = hashlib.sha256(repr(checksums).encode()).hexdigest()[:16]

    def read(self, name: str) -> bytes:
        """Return a member's bytes. No more is inflated than it claims to hold."""
        with self.explained(), self._zip.open(name) as member:
            return member.read(self._zip.getinfo(name).file_size)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn whatever goes wrong while the content is read into a message that the pack is damaged."""
        try:
            yield
        except VisdisError:
            raise
        except Exception as error:
            raise VisdisError(f"{self.path.name} is damaged, or is not a visdis pack. Get a new copy.") from error

    def _read_card(self) -> Card:
        # Not by pydantic's own parser, which refuses lone surrogates.
        fields = json.loads(self.read(_CARD))
        its_format = Versioned.model_validate(fields).format
        if its_format > FORMAT:
            raise VisdisError(
                f"{self.path.name} was packed by a newer visdis (format {its_format}; this one reads up to {FORMAT}). "
                "Upgrade visdis."
            )
        return Card.model_validate(fields)


def open_archive(path: Path) -> Archive:
    """Return the archive at a path, which is the same object until the file changes."""
    return _opened(path, *_status(path))


def _status(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@lru_cache(maxsize=MAX_OPEN_PACKS)
def _opened(path: Path, size: int, time: int) -> Archive:
    return Archive(path)


class ArchiveWriter:
    """A pack while it is written. `card` becomes its pack.json."""

    def __init__(self, archive: ZipFile) -> None:
        self._zip = archive
        self.card = Card(format=FORMAT, visdis=VERSION)

    def has(self, name: str) -> bool:
        return name in self._zip.NameToInfo

    def add(self, name: str, data: bytes, *, compress: bool = True) -> None:
        """Add a member, unless there is one of that name."""
        if not self.has(name):
            # It gets no date, so that the same content gives the same file.
            self._zip.writestr(ZipInfo(name), data, ZIP_DEFLATED if compress else ZIP_STORED)


@contextmanager
def new_archive(path: Path) -> Iterator[ArchiveWriter]:
    """Write a pack whole or not at all. It grows in a file that the system removes even if visdis is killed."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=path.parent) as growing:
            with ZipFile(growing, "w") as archive:
                writer = ArchiveWriter(archive)
                yield writer
                card = writer.card.model_dump(exclude_defaults=True)
                writer.add(_CARD, json.dumps(card).encode())
            if growing.tell() > MAX_BYTES or len(archive.infolist()) > 2 * MAX_PICTURES:
                raise VisdisError(too_large(path))
            growing.seek(0)
            _save(growing, path)
    except OSError as error:
        raise VisdisError(f"{path} cannot be written ({error.strerror}). Make room, or name another file.") from error


def _save(content: IO[bytes], path: Path) -> None:
    """Copy the content to a neighbour, and rename that.

    A kill during the copy leaves the neighbour. So it has a visible name that says what it is, and the next pack that
    is saved to this path removes it.
    """
    for leftover in path.parent.glob(f"{glob.escape(path.name)}.{'[0-9a-f]' * 8}.partial"):
        leftover.unlink(missing_ok=True)
    partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            shutil.copyfileobj(content, file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def too_large(path: Path) -> str:
    """Return the message for a pack that is over the limits."""
    limit = f"{MAX_BYTES // 10**9} GB and {MAX_PICTURES:,} pictures"
    return f"{path.name} is over a pack's limit of {limit}. Pack fewer keywords."
