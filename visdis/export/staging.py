"""Writes an export beside its place and then moves it there, so that it is whole or absent."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from visdis.errors import VisdisError
from visdis.sources.files.layouts import INVENTORY

_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # left by looking at a folder


@contextmanager
def staged(out: Path, *, overwrite: bool) -> Iterator[Path]:
    """An empty folder, which becomes `out` if the block ends well."""
    check_destination(out, overwrite=overwrite)
    with _explained(out):
        place = out.expanduser().resolve()
        with _workshop(place) as (draft, previous):
            yield draft
            # Every file that the export wrote, so that overwriting removes no other.
            (draft / INVENTORY).write_text(json.dumps(sorted(_files(draft)), indent=0), encoding="utf-8")
            check_destination(out, overwrite=overwrite)  # minutes may have passed
            if place.exists():
                place.rename(previous)
            draft.rename(place)


def check_destination(out: Path, *, overwrite: bool) -> None:
    """Raises unless `out` is absent, empty or, with `overwrite`, an earlier export and nothing else."""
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
        if added := _files(place) - written:
            raise VisdisError(
                f"{out} holds {min(added)}, which is not part of the export. Move that away, or name a new folder."
            )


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
    return {path.relative_to(folder).as_posix() for path in files if path.name not in _LITTER} - {INVENTORY}


def _inventory(folder: Path) -> set[str] | None:
    try:
        return set(json.loads((folder / INVENTORY).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError, RecursionError):
        return None
