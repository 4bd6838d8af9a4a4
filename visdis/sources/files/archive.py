"""ZIP archives, unpacked once into a folder of their own."""

import hashlib
import re
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath
from zipfile import ZipFile, ZipInfo

from visdis.errors import VisdisError
from visdis.sources.files.folders import is_hidden

MAX_ARCHIVE_BYTES = 20_000_000_000  # packed or unpacked
MAX_ARCHIVE_FILES = 500_000

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # a member's flag bits


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def unpack(path: Path, under: Path) -> Path:
    """The folder with the archive's files. It is named by their content, and appears whole or not at all."""
    try:
        _check_limits(path, path.stat().st_size, 0)
        with ZipFile(path) as archive:
            members = _members(path, archive)
            with path.open("rb") as file:
                folder = under.resolve() / hashlib.file_digest(file, "sha256").hexdigest()[:32]
            if not folder.is_dir():
                _extract(path, archive, members, folder)
    except VisdisError:
        raise
    except Exception as error:  # each compression method has errors of its own
        raise VisdisError(f"Cannot unpack {path} ({error}). Make the ZIP again, or give its folder.") from error
    return folder


def _check_limits(path: Path, size: int, files: int) -> None:
    if size > MAX_ARCHIVE_BYTES or files > MAX_ARCHIVE_FILES:
        raise VisdisError(
            f"{path} holds over {MAX_ARCHIVE_BYTES // 10**9} GB or {MAX_ARCHIVE_FILES:,} files. "
            "Unpack it yourself and give the folder."
        )


def _members(path: Path, archive: ZipFile) -> dict[PurePosixPath, ZipInfo]:
    """The plain files worth unpacking, by their place in the folder."""
    entries = archive.infolist()
    _check_limits(path, sum(entry.file_size for entry in entries), len(entries))
    members = {}
    for entry in entries:
        name = _name(entry)
        place = PurePosixPath(name)
        if place.is_absolute() or ".." in place.parts or any(re.match(r"[A-Za-z]:", part) for part in place.parts):
            raise VisdisError(f"{path} holds {name}, which lies outside its folder. Make the ZIP again without it.")
        if name.endswith("/") or stat.S_ISLNK(entry.external_attr >> 16) or any(map(is_hidden, place.parts)):
            continue
        if entry.flag_bits & _ENCRYPTED:
            raise VisdisError(f"{path} needs a password. Unpack it yourself and give the folder.")
        members[place] = entry
    return members


def _name(entry: ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _extract(path: Path, archive: ZipFile, members: dict[PurePosixPath, ZipInfo], folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    if sum(entry.file_size for entry in members.values()) > shutil.disk_usage(folder.parent).free:
        raise VisdisError(f"There is no room in {folder.parent} to unpack {path}. Free some space.")
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".unpacking-") as scratch:
        draft = Path(scratch, "files")
        draft.mkdir()
        for place, entry in members.items():
            (draft / place).parent.mkdir(parents=True, exist_ok=True)
            # zipfile stops at a member's stated size and then fails its checksum, so a lie cannot pass the limit.
            with archive.open(entry) as packed, (draft / place).open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # else another process was quicker
                raise
