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
from visdis.auditing.rewrite import Changes, NewCells, rewritten
from visdis.errors import BadPicture, VisdisError
from visdis.export.copies import Copy
from visdis.export.names import folder_names, safe_name
from visdis.progress import Progress
from visdis.sources.files.folders import is_hidden
from visdis.sources.locations import Locations

Moves = dict[Path, Path | None]  # for each file that does not stay as it is, its new path, or None if it is left out

_CREDIT_FILES = ("readme", "license", "licence")  # which are not listed among a folder's files
_STEP = "Writing the cleaned copy"
_PORTABLE_NAME = re.compile(r'[^\x00-\x1f/\\:*?"<>|.][^\x00-\x1f/\\:*?"<>|]{0,59}(?<![. ])')
_IMAGE_FOLDER_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")  # that torchvision loads


def write_in_own_form(rows: Sequence[Row], form: Form, folder: Path, report: Progress) -> dict[Row, Path]:
    """Write every file under its own name, and every table without the dropped rows. Return the pictures' paths."""
    pictures = {Path(row.hit.location) for row in rows}
    moves = _picture_moves(rows, form)
    changes = _table_changes(rows, form, moves)
    moves |= _sidecar_moves(form, pictures, moves)
    files = list(form.files)
    if form.is_whole_folder:
        files += _copy_folders(form.root, folder)

    def destination(file: Path) -> Path:
        path = folder / file.relative_to(form.root)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    written = {}
    for done, file in enumerate(files):
        report(_STEP, done, len(files))
        destination(file)  # its folder stays, even if the file does not
        new_path = moves.get(file, file)
        if new_path is None:
            continue
        if file in changes:
            destination(new_path).write_bytes(rewritten(file, form.tables.get(file), changes[file]))
        elif file.is_file():
            written[str(file)] = Path(shutil.copyfile(file, destination(new_path)))
        elif file in pictures:
            raise VisdisError(f"{file} can no longer be read. Audit the set again.")
    kept = [row for row in rows if row.cleaned_label is not None]
    return {row: written[row.hit.location] for row in kept if row.hit.location in written}


def _copy_folders(root: Path, copy: Path) -> list[Path]:
    """Make every folder of `root` in `copy`, as even an empty class has a number. Return the credit files in them."""
    credit_files = []
    for parent, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not is_hidden(name)]
        (copy / Path(parent).relative_to(root)).mkdir(parents=True, exist_ok=True)
        for name in names:
            if name.lower() in _CREDIT_FILES and not Path(parent, name).is_symlink():
                credit_files.append(Path(parent, name))
    return credit_files


def _picture_moves(rows: Sequence[Row], form: Form) -> Moves:
    """Return the moves of the pictures. One that several rows name stays if any of them does."""
    taken = set(form.files)
    located = [(row, form.root / (row.hit.location or row.hit.file)) for row in rows]
    located = [(row, file) for row, file in located if file in taken]
    staying = {file for row, file in located if row.cleaned_label == row.label}
    moves: Moves = {file: None for _, file in located if file not in staying}

    class_folders = {}  # by split and class, as each split may spell a class in its own way
    for row, file in located:
        if row.depth is not None:
            name = file.relative_to(form.root).parts[row.depth]
            class_folders["", row.label] = class_folders[row.split, row.label] = name

    for row, file in located:
        label = row.cleaned_label
        if not label or file not in moves:
            continue
        *folders, name = file.relative_to(form.root).parts
        if FOLDERS in form.stated_in and (row.depth is not None or not row.label):
            depth = len(folders) if row.depth is None else row.depth
            class_folder = class_folders.get((row.split, label)) or class_folders.get(("", label)) or _portable(label)
            folders[depth : depth + 1] = [class_folder]
        elif NAMES in form.stated_in:
            name = _portable(label) + name.removeprefix(row.label)
        new_path = form.root.joinpath(*folders, name)
        moves[file] = file if new_path == file else _take_free_path(new_path, taken)
    return moves


def _sidecar_moves(form: Form, pictures: set[Path], picture_moves: Moves) -> Moves:
    """Return the moves of the captions and boxes beside pictures, which go where their picture goes."""
    picture_by_stem = {}
    for picture in picture_moves:
        picture_by_stem[picture] = picture  # for 1.jpg.json
        picture_by_stem[picture.with_suffix("")] = picture  # for 1.json
    moves: Moves = {}
    for file in form.files:
        owner = picture_by_stem.get(file.with_suffix(""))
        if owner is None or file in pictures or file in form.tables:
            continue
        new_path = picture_moves[owner]
        ending = file.name.removeprefix(owner.stem)
        moves[file] = new_path.with_name(new_path.stem + ending) if new_path else None
    return moves


def _portable(name: str) -> str:
    """Return the name itself if every file system allows it, and otherwise one that is allowed."""
    return name if _PORTABLE_NAME.fullmatch(name) else safe_name(name)


def _take_free_path(wanted: Path, taken: set[Path]) -> Path:
    """Return the path, with a number after its stem if it is taken, and add it to `taken`."""
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in count(2))
    free = next(path for path in chain([wanted], numbered) if path not in taken)
    taken.add(free)
    return free


def _table_changes(rows: Sequence[Row], form: Form, moves: Moves) -> Mapping[Path, Changes]:
    """Return, for each table, the rows that go and the new cells of those that move."""
    class_cells = _cells_by_class(rows, form)
    changes: dict[Path, dict[int, NewCells | None]] = defaultdict(dict)
    for row in rows:
        label = row.cleaned_label
        if label == row.label:
            continue
        old_path = Path(row.hit.location)
        new_path = moves.get(old_path)
        for line in row.lines:
            changes[line.table][line.number] = None
            if label is None:
                continue
            new_cells = dict(class_cells.get(label) or dict.fromkeys(line.cells.keys() & form.stated_in, label))
            if new_path and line.file not in ("", row.hit.location):
                table = form.tables[line.table]
                file_columns = table.columns.get("file") or table.columns["url"]
                new_cells[table.header[file_columns[0]]] = _renamed(line.file, old_path, new_path)
            # A row whose class lies in a path that is not ours to change can only go.
            if new_path or new_cells.keys() & line.cells.keys():
                changes[line.table][line.number] = new_cells
    return changes


def _cells_by_class(rows: Sequence[Row], form: Form) -> Mapping[str, NewCells]:
    """Return how the tables write each class, in the columns that hold the classes."""
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for row in rows:
        for line in row.lines:
            for heading in form.stated_in:
                if heading in line.cells:
                    cells[row.label].setdefault(heading, line.cells[heading])
    return cells


def _renamed(name: str, old: Path, new: Path) -> str:
    """Return a table's name for a file that has moved. The name may lack folders or the suffix."""
    pieces = re.split(r"([/\\])", name)  # the separators are at the odd indices
    last = len(pieces) - 1
    for index, old_part, new_part in zip(range(last, -1, -2), reversed(old.parts), reversed(new.parts), strict=False):
        if index == last and pieces[index] == old.stem:
            pieces[index] = new.stem
        elif pieces[index] == old_part:
            pieces[index] = new_part
    return "".join(pieces)


def write_in_folders(rows: Sequence[Row], reader: Locations, folder: Path, report: Progress) -> dict[Row, Path]:
    """Write a folder for each split and class, for pictures that had none. Return the pictures' paths."""
    class_folders = _class_folder_names(rows)

    def folder_of(split: str, label: str) -> Path:
        path = folder / (_portable(split) if split else "") / class_folders.get(label, "")
        path.mkdir(parents=True, exist_ok=True)
        return path

    rows_by_hit = defaultdict(list)
    for row in rows:
        if not row.hit.location:
            continue
        folder_of(row.split, row.label)  # a class that is emptied keeps its number
        if row.cleaned_label is not None:
            rows_by_hit[row.hit].append(row)

    paths: dict[Row, Path] = {}
    taken: set[Path] = set()
    with closing(reader.read(list(rows_by_hit))) as arrivals:
        for done, (hit, data) in enumerate(arrivals):
            report(_STEP, done, len(rows_by_hit))
            if isinstance(data, BadPicture):
                raise VisdisError(f"{hit.file} can no longer be read ({data}). Audit the set again.")
            name = PurePosixPath(hit.file)
            content, suffix = data, name.suffix
            if suffix.lower() not in _IMAGE_FOLDER_SUFFIXES:
                content, suffix = Copy(data).as_file()
            for row in rows_by_hit[hit]:
                wanted = folder_of(row.split, row.cleaned_label or "") / (_portable(name.stem) + suffix)
                paths[row] = _take_free_path(wanted, taken)
                paths[row].write_bytes(content)
    return paths


def _class_folder_names(rows: Sequence[Row]) -> dict[str, str]:
    """Return each class's folder. They keep their names if all are portable and no two differ only in case."""
    labels: set[str] = set()
    for row in rows:
        labels.update(filter(None, (row.label, row.cleaned_label)))
    portable = {label.casefold() for label in labels if _PORTABLE_NAME.fullmatch(label)}
    if len(portable) == len(labels):
        return {label: label for label in labels}
    safe_names = folder_names(("", label) for label in labels)
    return {label: name for (_, label), name in safe_names.items()}
