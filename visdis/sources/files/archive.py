"""ZIP and tar archives, unpacked once into a folder of their own."""

import hashlib
import io
import re
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple
from zipfile import ZipFile, ZipInfo

from visdis.errors import VisdisError
from visdis.sources.files.folders import is_hidden

MAX_ARCHIVE_BYTES = 20_000_000_000  # packed or unpacked
MAX_ARCHIVE_FILES = 500_000
ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz")
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # a member's flag bits


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | Any] | None  # None for a folder, a link or a device


def is_archive(path: Path) -> bool:
    return path.suffix.lower() in ARCHIVE_SUFFIXES and path.is_file()


def open_tar(path: Path) -> tarfile.TarFile:
    """tarfile takes a file that is cut within a header for a shorter archive."""
    if path.suffix.lower() == ".tar" and path.stat().st_size % tarfile.BLOCKSIZE:
        with tarfile.open(path) as tar:
            if isinstance(tar.fileobj, io.BufferedReader):  # and not compressed under a wrong name
                raise EOFError("it is cut short")
    return tarfile.open(path)


def unpack(path: Path, under: Path, most_bytes: int | None = None) -> Path:
    """The folder with the archive's files. It is named by their content, and appears whole or not at all."""
    check = partial(_check_limits, path, most_bytes or MAX_ARCHIVE_BYTES)
    try:
        check(path.stat().st_size, 0)
        with path.open("rb") as file:
            folder = under.resolve() / hashlib.file_digest(file, "sha256").hexdigest()[:32]
        if not folder.is_dir():
            _extract(path, (_in_zip if path.suffix.lower() == ".zip" else _in_tar)(path, check), folder)
    except VisdisError:
        raise
    except Exception as error:  # each compression method has errors of its own
        fault = str(error).partition("\n")[0]
        raise VisdisError(f"Cannot unpack {path} ({fault}). Make the archive again, or give its folder.") from error
    return folder


def _check_limits(path: Path, most_bytes: int, size: int, files: int) -> None:
    if size > most_bytes or files > MAX_ARCHIVE_FILES:
        raise VisdisError(
            f"{path} holds over {most_bytes / 10**9:g} GB or {MAX_ARCHIVE_FILES:,} files. "
            "Unpack it yourself and give the folder."
        )


def _in_zip(path: Path, check: Callable[[int, int], None]) -> Iterator[_Member]:
    """zipfile stops at a member's stated size and then fails its checksum, so a lie cannot pass the limit."""
    with ZipFile(path) as archive:
        entries = archive.infolist()
        check(sum(entry.file_size for entry in entries), len(entries))
        for entry in entries:
            if entry.flag_bits & _ENCRYPTED:
                raise VisdisError(f"{path} needs a password. Unpack it yourself and give the folder.")
            plain = not (_name(entry).endswith("/") or stat.S_ISLNK(entry.external_attr >> 16))
            yield _Member(_name(entry), entry.file_size, partial(archive.open, entry) if plain else None)


def _in_tar(path: Path, check: Callable[[int, int], None]) -> Iterator[_Member]:
    """A tar has no list of its members, so the limits are checked before each."""
    size = 0
    with open_tar(path) as archive:
        for files, entry in enumerate(archive, start=1):
            check(size := size + entry.size, files)
            plain = entry.isfile() or entry.islnk()  # tar stores a second name of one file as a hard link
            yield _Member(entry.name, entry.size, partial(archive.extractfile, entry) if plain else None)
            size += archive.getmember(entry.linkname).size if entry.islnk() else 0


def _name(entry: ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _extract(path: Path, members: Iterator[_Member], folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    room = shutil.disk_usage(folder.parent).free
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".unpacking-") as scratch:
        draft = Path(scratch, "files")
        draft.mkdir()
        for member in members:
            place = PurePosixPath(member.name.replace("\\", "/"))
            if place.is_absolute() or ".." in place.parts or any(re.match(r"[A-Za-z]:", part) for part in place.parts):
                raise VisdisError(
                    f"{path} holds {member.name}, which lies outside its folder. Make it again without that."
                )
            if member.open is None or any(map(is_hidden, place.parts)):
                continue
            if (room := room - member.size) < 0:
                raise VisdisError(f"There is no room in {folder.parent} to unpack {path}. Free some space.")
            (draft / place).parent.mkdir(parents=True, exist_ok=True)
            with member.open() as packed, (draft / place).open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # else another process was quicker
                raise
