"""Unpacks a ZIP or tar archive, once, into a folder of its own."""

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
# The flag bits of a ZIP member.
_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
_DRIVE_LETTER = re.compile(r"[A-Za-z]:")

_LimitCheck = Callable[[int, int], None]  # takes bytes and files, and raises an error if either is too many


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | Any] | None  # None for a folder, a link or a device


def is_archive(path: Path) -> bool:
    return path.suffix.lower() in ARCHIVE_SUFFIXES and path.is_file()


def open_tar(path: Path) -> tarfile.TarFile:
    """Open a tar, and raise an error if it is cut within a header, which `tarfile` takes for a shorter archive."""
    if path.suffix.lower() == ".tar" and path.stat().st_size % tarfile.BLOCKSIZE:
        with tarfile.open(path) as tar:
            if isinstance(tar.fileobj, io.BufferedReader):  # and not compressed under a wrong name
                raise EOFError("it is cut short")
    return tarfile.open(path)


def unpack(path: Path, under: Path, max_bytes: int | None = None) -> Path:
    """Return a folder with the archive's files. It is named by their hash, and appears whole or not at all."""
    check = partial(_check_limits, path, max_bytes or MAX_ARCHIVE_BYTES)
    try:
        check(path.stat().st_size, 0)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        folder = under.resolve() / digest[:32]
        if not folder.is_dir():
            list_members = _zip_members if path.suffix.lower() == ".zip" else _tar_members
            _extract(path, list_members(path, check), folder)
    except VisdisError:
        raise
    except Exception as error:  # each compression method has errors of its own
        reason = str(error).partition("\n")[0]
        raise VisdisError(f"Cannot unpack {path} ({reason}). Make the archive again, or give its folder.") from error
    return folder


def _check_limits(path: Path, max_bytes: int, size: int, files: int) -> None:
    if size > max_bytes or files > MAX_ARCHIVE_FILES:
        raise VisdisError(
            f"{path} holds over {max_bytes / 10**9:g} GB or {MAX_ARCHIVE_FILES:,} files. "
            "Unpack it yourself and give the folder."
        )


def _zip_members(path: Path, check: _LimitCheck) -> Iterator[_Member]:
    """Yield the members of a ZIP. Their stated sizes can be trusted, as `zipfile` never reads past one."""
    with ZipFile(path) as archive:
        entries = archive.infolist()
        check(sum(entry.file_size for entry in entries), len(entries))
        for entry in entries:
            if entry.flag_bits & _ENCRYPTED:
                raise VisdisError(f"{path} needs a password. Unpack it yourself and give the folder.")
            name = _zip_name(entry)
            unix_mode = entry.external_attr >> 16
            if name.endswith("/") or stat.S_ISLNK(unix_mode):
                yield _Member(name, entry.file_size, None)
            else:
                yield _Member(name, entry.file_size, partial(archive.open, entry))


def _tar_members(path: Path, check: _LimitCheck) -> Iterator[_Member]:
    """Yield the members of a tar. It has no list of them, so the limits are checked before each."""
    total_bytes = 0
    with open_tar(path) as archive:
        for count, entry in enumerate(archive, start=1):
            total_bytes += entry.size
            check(total_bytes, count)
            if entry.isfile() or entry.islnk():  # tar stores a second name of one file as a hard link
                yield _Member(entry.name, entry.size, partial(archive.extractfile, entry))
            else:
                yield _Member(entry.name, entry.size, None)
            if entry.islnk():
                total_bytes += archive.getmember(entry.linkname).size


def _zip_name(entry: ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _extract(path: Path, members: Iterator[_Member], folder: Path) -> None:
    """Write the visible files into a temporary folder, and rename it to `folder` when all are there."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    free_bytes = shutil.disk_usage(folder.parent).free
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".unpacking-") as scratch:
        staging = Path(scratch, "files")
        staging.mkdir()
        for member in members:
            relative = PurePosixPath(member.name.replace("\\", "/"))
            if _leads_outside(relative):
                raise VisdisError(
                    f"{path} holds {member.name}, which lies outside its folder. Make it again without that."
                )
            if member.open is None or any(map(is_hidden, relative.parts)):
                continue
            free_bytes -= member.size
            if free_bytes < 0:
                raise VisdisError(f"There is no room in {folder.parent} to unpack {path}. Free some space.")
            target = staging / relative
            target.parent.mkdir(parents=True, exist_ok=True)
            with member.open() as packed, target.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        try:
            staging.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another process was quicker
                raise


def _leads_outside(relative: PurePosixPath) -> bool:
    """Return whether a member's name could lead out of the folder that it is unpacked to, on any system."""
    return relative.is_absolute() or ".." in relative.parts or any(map(_DRIVE_LETTER.match, relative.parts))
