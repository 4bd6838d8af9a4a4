"""Picture files, named by their content."""

from contextlib import suppress
from pathlib import Path

from visdis.atomic import replacing
from visdis.errors import VisdisError
from visdis.store.database import explained
from visdis.types import picture_id


class PictureFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, id: str) -> Path:
        return self.folder / id[:2] / id

    def has(self, id: str, *, intact: bool = False) -> bool:
        """Whether its file is there and not empty, as a crash can leave it. `intact` also checks every byte."""
        try:
            return picture_id(self.path(id).read_bytes()) == id if intact else self.path(id).stat().st_size > 0
        except OSError:
            return False

    def put(self, data: bytes) -> str:
        """Store the bytes whole or not at all. Returns their id."""
        id = picture_id(data)
        path = self.path(id)
        if not self.has(id, intact=True):
            with explained(self.folder.parent), replacing(path) as draft:
                draft.write_bytes(data)
        return id

    def get(self, id: str) -> bytes:
        path = self.path(id)
        try:
            data = path.read_bytes()
        except OSError as error:
            raise VisdisError(f"The stored picture {path} cannot be read. Run again to fetch it anew.") from error
        if picture_id(data) != id:
            with suppress(OSError):
                path.unlink()
            raise VisdisError(f"The stored picture {path} was damaged. Run again to fetch it anew.")
        return data
