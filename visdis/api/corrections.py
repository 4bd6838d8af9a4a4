"""Converts the arguments of `Disambiguation.correct` into the corrections that the store keeps."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from visdis.errors import VisdisError
from visdis.pipeline.corrections.edits import anchored, placing, renaming
from visdis.types import Correction, Edit, Result


def corrections_for(
    result: Result, *, rename: Mapping[str, str], merge: Mapping[str, str], drop: Sequence[str], move: Mapping[str, str]
) -> list[Correction]:
    """Return the corrections in the order of applying them. Raise VisdisError for an unknown sense or picture."""
    dropped_senses = [name for name in drop if name in result.names]
    dropped_files = [name for name in drop if name not in result.names]
    _check_senses(result, [*rename, *merge, *merge.values()])
    id_by_file = _picture_ids(result, [*move, *dropped_files])
    moved_ids_by_sense = defaultdict(list)
    for file, sense in move.items():
        moved_ids_by_sense[sense].append(id_by_file[file])

    selection = result.selection
    corrections = [Correction(Edit.DROP_PICTURE, id_by_file[file]) for file in dropped_files]
    for sense, ids in moved_ids_by_sense.items():
        corrections += placing(selection, ids, sense)
    for sense, new_name in rename.items():
        corrections.append(renaming(selection, sense, new_name))
    for sense, target in merge.items():
        corrections.append(anchored(selection, Correction(Edit.MERGE, sense, target)))
    for sense in dropped_senses:
        corrections.append(anchored(selection, Correction(Edit.DROP_SENSE, sense)))
    return corrections


def _check_senses(result: Result, names: Iterable[str]) -> None:
    for name in names:
        if name not in result.names:
            raise VisdisError(f'There is no sense "{name}". Choose from {", ".join(result.names)}.')


def _picture_ids(result: Result, files: Iterable[str]) -> dict[str, str]:
    """Return the picture's id for each file, which must be among the results or in a sense."""
    pictures = list(result.analysis.results)
    for sense in result.senses:
        pictures += [member.picture for member in sense.members]
    known = {picture.hit.file: picture.id for picture in pictures}
    id_by_file = {}
    for file in files:
        if file not in known:
            raise VisdisError(f'There is no picture "{file}". Give its `file`, as `pictures` or `results` lists it.')
        id_by_file[file] = known[file]
    return id_by_file
