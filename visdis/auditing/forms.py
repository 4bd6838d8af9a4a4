"""Writes the pictures that stay: in the form that the set came in, or else in a folder for each class."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import chain, count
from pathlib import Path, PurePosixPath

from visdis.auditing.columns import FOLDERS, NAMES
from visdis.auditing.findings import Form, Row
from visdis.auditing.rewrite import rewritten
from visdis.errors import BadPicture, VisdisError
from visdis.export.copies import Copy
from visdis.export.names import folder_names, safe_name
from visdis.progress import Progress
from visdis.sources.files.folders import is_hidden
from visdis.sources.locations import Locations

_CREDITS = ("readme", "license", "licence")  # which are not listed among a folder's files
_STEP = "Writing the cleaned copy"
_NAME = re.compile(r'[^\x00-\x1f/\\:*?"<>|.][^\x00-\x1f/\\:*?"<>|]{0,59}(?<![. ])')  # that any system allows
_LOADABLE = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")  # the suffixes that ImageFolder takes


def as_it_came(rows: Sequence[Row], form: Form, folder: Path, report: Progress) -> dict[Row, Path]:
    """Every file under its own name, and every table less the rows."""
    fates = _fates(rows, form)
    changes = _changes(rows, form, fates)
    stems = {each: file for file in fates for each in (file, file.with_suffix(""))}
    pictures = {Path(row.hit.location) for row in rows}
    files = list(form.files)
    for file in files:
        if file not in pictures and file not in form.tables and (own := stems.get(file.with_suffix(""))):
            new = fates[own]  # a caption or boxes go where their picture goes
            fates[file] = new and new.with_name(new.stem + file.name.removeprefix(own.stem))

    def place(file: Path) -> Path:
        (path := folder / file.relative_to(form.root)).parent.mkdir(parents=True, exist_ok=True)
        return path

    for parent, inside, names in os.walk(form.root) if form.whole else ():
        inside[:] = (name for name in inside if not is_hidden(name))
        place(Path(parent)).mkdir(exist_ok=True)  # an empty one too has a number as a class
        files += (
            Path(parent, name) for name in names if name.lower() in _CREDITS and not Path(parent, name).is_symlink()
        )
    written = {}
    for done, file in enumerate(files):
        report(_STEP, done, len(files))
        place(file)
        if not (new := fates.get(file, file)):
            continue
        if file in changes:
            place(new).write_bytes(rewritten(file, form.tables.get(file), changes[file]))
        elif file.is_file():
            written[str(file)] = Path(shutil.copyfile(file, place(new)))
        elif file in pictures:
            raise VisdisError(f"{file} can no longer be read. Audit the set again.")
    return {row: written[row.hit.location] for row in rows if row.home is not None and row.hit.location in written}


def _fates(rows: Sequence[Row], form: Form) -> dict[Path, Path | None]:
    """Of the pictures that do not stay as they are: the new place below the root, or None."""
    taken = set(form.files)
    own = [(row, file) for row in rows if (file := form.root / (row.hit.location or row.hit.file)) in taken]
    staying = {file for row, file in own if row.home == row.label}
    fates: dict[Path, Path | None] = {file: None for _, file in own if file not in staying}
    folders = {
        (split, row.label): file.relative_to(form.root).parts[row.depth]
        for row, file in own
        for split in ("", row.split)
        if row.depth is not None
    }
    for row, file in own:
        if row.home and file in fates:
            *parts, name = file.relative_to(form.root).parts
            if FOLDERS in form.holders and (row.depth is not None or not row.label):
                at = len(parts) if row.depth is None else row.depth
                parts[at : at + 1] = [
                    folders.get((row.split, row.home)) or folders.get(("", row.home)) or _safe(row.home)
                ]
            elif NAMES in form.holders:
                name = _safe(row.home) + name.removeprefix(row.label)
            new = form.root.joinpath(*parts, name)
            fates[file] = new if new == file else _free(new, taken)
    return fates


def _safe(name: str) -> str:
    return name if _NAME.fullmatch(name) else safe_name(name)


def _free(place: Path, taken: set[Path]) -> Path:
    others = (place.with_stem(f"{place.stem}-{number}") for number in count(2))
    taken.add(place := next(each for each in chain([place], others) if each not in taken))
    return place


def _changes(
    rows: Sequence[Row], form: Form, fates: Mapping[Path, Path | None]
) -> dict[Path, dict[int, dict[str, str] | None]]:
    """For each table, the rows that go, and the new cells of those that move: as in a row of their new class."""
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for row in rows:
        for line in row.lines:
            cells[row.label] = {name: line.cells[name] for name in form.holders if name in line.cells} | cells[
                row.label
            ]
    changes: dict[Path, dict[int, dict[str, str] | None]] = defaultdict(dict)
    for row in (row for row in rows if row.home != row.label):
        old = Path(row.hit.location)
        for line in row.lines:
            new = dict(cells.get(str(row.home)) or dict.fromkeys(line.cells.keys() & form.holders, str(row.home)))
            if (place := fates.get(old)) and line.file not in ("", row.hit.location):
                table = form.tables[line.table]
                new[table.header[(table.columns.get("file") or table.columns["url"])[0]]] = _renamed(
                    line.file, old, place
                )
            # A row whose class lies in a path that is not ours to change can only go.
            said = row.home is not None and (place or new.keys() & line.cells.keys())
            changes[line.table][line.number] = new if said else None
    return changes


def _renamed(name: str, old: Path, new: Path) -> str:
    """A table's name for a file, which may lack folders or the suffix, once the file has moved."""
    parts = re.split(r"([/\\])", name)
    for at, was, now in zip(range(len(parts) - 1, -1, -2), reversed(old.parts), reversed(new.parts), strict=False):
        if at == len(parts) - 1 and parts[at] == old.stem:
            parts[at] = new.stem
        elif parts[at] == was:
            parts[at] = now
    return "".join(parts)


def in_folders(rows: Sequence[Row], reader: Locations, folder: Path, report: Progress) -> dict[Row, Path]:
    """A folder for each class, for pictures that had none."""
    classes = {name for row in rows for name in (row.label, row.home) if name}
    names = {name: name for name in classes}
    if len({name.casefold() for name in classes if _NAME.fullmatch(name)}) < len(classes):
        names = {name: safe for (_, name), safe in folder_names(("", name) for name in classes).items()}
    splits = {split: split and _safe(split) for split in {row.split for row in rows}}
    kept, paths, taken = defaultdict(list), dict[Row, Path](), set[Path]()
    for row in (row for row in rows if row.hit.location):
        (folder / splits[row.split] / names.get(row.label, "")).mkdir(parents=True, exist_ok=True)
        if row.home is not None:
            kept[row.hit].append(row)
    with closing(reader.read(list(kept))) as arrivals:
        for done, (hit, data) in enumerate(arrivals):
            report(_STEP, done, len(kept))
            if isinstance(data, BadPicture):
                raise VisdisError(f"{hit.file} can no longer be read ({data}). Audit the set again.")
            name = PurePosixPath(hit.file)
            data, suffix = (data, name.suffix) if name.suffix.lower() in _LOADABLE else Copy(data).as_file()
            for row in kept[hit]:
                paths[row] = _free(
                    folder / splits[row.split] / names.get(str(row.home), "") / (_safe(name.stem) + suffix), taken
                )
                paths[row].parent.mkdir(parents=True, exist_ok=True)
                paths[row].write_bytes(data)
    return paths
