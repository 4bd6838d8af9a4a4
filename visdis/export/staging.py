"""Writes an export beside its place and then moves it there, so that it is whole or absent."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from visdis.errors import VisdisError
from visdis.export.notes import carry_notes
from visdis.sources.files.layouts import INVENTORY

_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # left by looking at a folder
_CACHES = ("labels/*.cache", "classifier/__pycache__/*.pyc")  # left by Ultralytics, and by importing predict.py
_EDITABLE = (".csv", ".json", ".txt", ".yaml", ".md", ".html", ".py")  # whose changes are noticed
_MANIFEST, _EDITED_MANIFEST = "manifest.csv", "manifest.edited-{}.csv"


@contextmanager
def staged(out: Path, *, overwrite: bool) -> Iterator[Path]:
    """An empty folder, which becomes `out` if the block ends well."""
    check_destination(out, overwrite=overwrite)
    with _explained(out):
        place = out.expanduser().resolve()
        with _workshop(place) as (draft, previous):
            yield draft
            check_destination(out, overwrite=overwrite)  # minutes may have passed
            _keep_users_notes(place, draft)
            # Every file that the export wrote, so that overwriting removes no other, and none that was edited.
            inventory = {name: _digest(draft / name) for name in sorted(_files(draft))}
            (draft / INVENTORY).write_text(json.dumps(inventory, indent=0), encoding="utf-8")
            if place.exists():
                place.rename(previous)
            draft.rename(place)


def check_destination(out: Path, *, overwrite: bool) -> None:
    """Raises unless `out` is absent, empty or, with `overwrite`, an earlier export without the user's work."""
    with _explained(out):
        place = out.expanduser().resolve()
        if not place.exists():
            return
        if not place.is_dir():
            raise VisdisError(f"{out} is a file. Name a folder to export to.")
        if os.path.ismount(place) or Path.cwd().is_relative_to(place):
            raise VisdisError(f"An export cannot take the place of {out}, which is in use. Name a new folder in it.")
        if all(path.name in _LITTER for path in place.iterdir()):
            return
        if (written := _inventory(place)) is None:
            raise VisdisError(f"{out} is not empty, and is not an earlier export. Name a new folder.")
        if not overwrite:
            raise VisdisError(f"{out} holds an earlier export. Name a new folder, or replace it with --overwrite.")
        files = _files(place)
        if added := files - written.keys():
            raise VisdisError(
                f"{out} holds {min(added)}, which is not part of the export. Move that away, or name a new folder."
            )
        carried = {_MANIFEST, *(file.name for file in place.glob(_EDITED_MANIFEST.format("*")))}
        for name in sorted(files - carried):
            if written[name] and written[name] != _digest(place / name):
                raise VisdisError(f"{name} in {out} was edited after the export. Move it away, or name a new folder.")


def _keep_users_notes(place: Path, draft: Path) -> None:
    """Carry the user's notes into the new manifest. Their other edits cannot be told, so an edited one is kept too."""
    earlier = place / _MANIFEST
    for file in place.glob(_EDITED_MANIFEST.format("*")):
        shutil.copy2(file, draft)
    if not earlier.exists():
        return
    if _digest(earlier) != (_inventory(place) or {}).get(_MANIFEST):
        backups = (draft / _EDITED_MANIFEST.format(number) for number in count(1))
        shutil.copy2(earlier, next(backup for backup in backups if not backup.exists()))
    if (draft / _MANIFEST).exists():
        carry_notes(earlier, draft / _MANIFEST)


@contextmanager
def _workshop(place: Path) -> Iterator[tuple[Path, Path]]:
    """A hidden neighbour of `place`, with room for the draft and for the export that it replaces."""
    folder = place.with_name(f".{place.name}.partial")
    draft, previous = folder / "draft", folder / "previous"

    def sweep() -> None:
        if previous.exists() and not place.exists():  # stopped between the two moves
            previous.rename(place)
        for leftover in (draft, previous):
            shutil.rmtree(leftover, ignore_errors=True)

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(timeout=0)
    except Timeout:
        raise VisdisError(f"Another export is being written to {place}. Wait for it, or name a new folder.") from None
    try:
        with lock:
            sweep()  # after an export that was killed
            try:
                draft.mkdir()
                yield draft, previous
            finally:
                sweep()
    finally:
        if place.exists() or not previous.exists():
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _explained(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VisdisError(
            f"The export to {out} cannot be written ({error.strerror or error}). Make room, or name another folder."
        ) from error


def _files(folder: Path) -> set[str]:
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    names = {path.relative_to(folder).as_posix() for path in files if path.name not in _LITTER}
    return {name for name in names if name != INVENTORY and not any(fnmatch(name, cache) for cache in _CACHES)}


def _digest(file: Path) -> str:
    if file.suffix not in _EDITABLE or not file.is_file():
        return ""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _inventory(folder: Path) -> dict[str, str] | None:
    """Return the files of an earlier export, with their digests. Earlier releases listed only the names."""
    try:
        listed = json.loads((folder / INVENTORY).read_bytes())
        return listed if isinstance(listed, dict) else dict.fromkeys(listed, "")
    except (FileNotFoundError, ValueError, TypeError, RecursionError):
        return None
