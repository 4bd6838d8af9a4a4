"""Writes an export to a staging folder and then renames that, so that the export is either complete or absent."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock, Timeout

from visdis.errors import VisdisError
from visdis.export.notes import carry_notes
from visdis.sources.files.layouts import INVENTORY

_FILE_MANAGER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
_CACHES = ("labels/*.cache", "classifier/__pycache__/*.pyc")  # left by Ultralytics, and by importing predict.py
_CHECKED_SUFFIXES = (".csv", ".json", ".txt", ".yaml", ".md", ".html", ".py")  # of the files whose edits are noticed
_MANIFEST = "manifest.csv"
_EDITED_MANIFEST = "manifest.edited-{}.csv"


@contextmanager
def staged(out: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder, which becomes `out` unless the block raises."""
    check_destination(out, overwrite=overwrite)
    with _explain_os_errors(out):
        destination = out.expanduser().resolve()
        with _staging_area(destination) as (staging, previous):
            yield staging
            check_destination(out, overwrite=overwrite)  # minutes may have passed
            _keep_users_notes(destination, staging)
            # The inventory lets a later --overwrite refuse to delete files that the user has added or edited.
            inventory = {name: _digest(staging / name) for name in sorted(_list_files(staging))}
            (staging / INVENTORY).write_text(json.dumps(inventory, indent=0), encoding="utf-8")
            if destination.exists():
                destination.rename(previous)
            staging.rename(destination)


def check_destination(out: Path, *, overwrite: bool) -> None:
    """Raise VisdisError unless `out` is absent, empty or, with `overwrite`, an earlier export that is unedited."""
    with _explain_os_errors(out):
        destination = out.expanduser().resolve()
        if not destination.exists():
            return
        if not destination.is_dir():
            raise VisdisError(f"{out} is a file. Name a folder to export to.")
        if os.path.ismount(destination) or Path.cwd().is_relative_to(destination):
            raise VisdisError(f"An export cannot replace {out}, which is in use. Name a new folder in it.")
        if all(path.name in _FILE_MANAGER_FILES for path in destination.iterdir()):
            return
        inventory = _read_inventory(destination)
        if inventory is None:
            raise VisdisError(f"{out} is not empty, and is not an earlier export. Name a new folder.")
        if not overwrite:
            raise VisdisError(f"{out} holds an earlier export. Name a new folder, or replace it with --overwrite.")
        _check_unedited(out, destination, inventory)


def _check_unedited(out: Path, destination: Path, inventory: dict[str, str]) -> None:
    """Raise VisdisError if replacing an earlier export would delete a file that the user has added or edited."""
    files = _list_files(destination)
    added = files - inventory.keys()
    if added:
        raise VisdisError(
            f"{out} holds {min(added)}, which is not part of the export. Move that away, or name a new folder."
        )
    for name in sorted(files):
        if name == _MANIFEST or fnmatch(name, _EDITED_MANIFEST.format("*")):
            continue  # these are carried over to the new export
        if inventory[name] and inventory[name] != _digest(destination / name):
            raise VisdisError(f"{name} in {out} was edited after the export. Move it away, or name a new folder.")


def _keep_users_notes(destination: Path, staging: Path) -> None:
    """Carry the user's notes into the new manifest. Other edits cannot be merged, so an edited one is also kept."""
    for file in destination.glob(_EDITED_MANIFEST.format("*")):
        shutil.copy2(file, staging)
    earlier = destination / _MANIFEST
    if not earlier.exists():
        return
    inventory = _read_inventory(destination) or {}
    if _digest(earlier) != inventory.get(_MANIFEST):
        number = 1
        while (staging / _EDITED_MANIFEST.format(number)).exists():
            number += 1
        shutil.copy2(earlier, staging / _EDITED_MANIFEST.format(number))
    if (staging / _MANIFEST).exists():
        carry_notes(earlier, staging / _MANIFEST)


@contextmanager
def _staging_area(destination: Path) -> Iterator[tuple[Path, Path]]:
    """Yield the staging folder, and a path for the export that it replaces. Both lie in a locked folder."""
    folder = destination.with_name(f".{destination.name}.partial")
    staging = folder / "draft"
    previous = folder / "previous"

    def clean_up() -> None:
        if previous.exists() and not destination.exists():  # an export was stopped between the two renames
            previous.rename(destination)
        for leftover in (staging, previous):
            shutil.rmtree(leftover, ignore_errors=True)

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(timeout=0)
    except Timeout:
        raise VisdisError(
            f"Another export is being written to {destination}. Wait for it, or name a new folder."
        ) from None
    try:
        with lock:
            clean_up()  # after an export that was killed
            try:
                staging.mkdir()
                yield staging, previous
            finally:
                clean_up()
    finally:
        if destination.exists() or not previous.exists():
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _explain_os_errors(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VisdisError(
            f"The export to {out} cannot be written ({error.strerror or error}). Free space, or name another folder."
        ) from error


def _list_files(folder: Path) -> set[str]:
    """Return the relative paths of a folder's files, without the inventory and what other programs leave behind."""
    names = set()
    for path in folder.rglob("*"):
        if path.is_dir() and not path.is_symlink():
            continue
        name = path.relative_to(folder).as_posix()
        is_cache = any(fnmatch(name, pattern) for pattern in _CACHES)
        if name != INVENTORY and path.name not in _FILE_MANAGER_FILES and not is_cache:
            names.add(name)
    return names


def _digest(file: Path) -> str:
    """Return the SHA-256 of a file that a user might edit, and an empty string for any other."""
    if file.suffix not in _CHECKED_SUFFIXES or not file.is_file():
        return ""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _read_inventory(folder: Path) -> dict[str, str] | None:
    """Return the digest of each file of an earlier export, or None if the folder is no export."""
    try:
        listed = json.loads((folder / INVENTORY).read_bytes())
        if isinstance(listed, dict):
            return listed
        return dict.fromkeys(listed, "")  # earlier releases listed only the names
    except (FileNotFoundError, ValueError, TypeError, RecursionError):
        return None
