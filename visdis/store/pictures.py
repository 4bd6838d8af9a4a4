"""Picture files, named by their content."""

import hashlib
from pathlib import Path

from visdis.atomic import replacing
from visdis.errors import VisdisError
from visdis.store.database import explained


def picture_id(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class PictureFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, id: str) -> Path:
        return self.folder / id[:2] / id

    def put(self, data: bytes) -> str:
        """Store the bytes whole or not at all. Returns their id."""
        id = picture_id(data)
        path = self.path(id)
        if not path.exists():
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
            raise VisdisError(f"The stored picture {path} is damaged. Delete that file and run again to fetch it anew.")
        return data
