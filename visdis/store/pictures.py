"""The picture files of the cache."""

from contextlib import suppress
from pathlib import Path

from visdis.atomic import replacing
from visdis.errors import VisdisError
from visdis.store.database import explained
from visdis.types import picture_id


class PictureFiles:
    """A folder of pictures. A file's name is the picture's id, which is the hash of its bytes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, id: str) -> Path:
        return self.folder / id[:2] / id

    def has(self, id: str, *, intact: bool = False) -> bool:
        """Return whether the file exists and is not empty, as a crash can leave it. `intact` also checks its hash."""
        try:
            if intact:
                return picture_id(self.path(id).read_bytes()) == id
            return self.path(id).stat().st_size > 0
        except OSError:
            return False

    def put(self, data: bytes) -> str:
        """Store the bytes completely or not at all, and return their id."""
        id = picture_id(data)
        path = self.path(id)
        if not self.has(id, intact=True):
            with explained(self.folder.parent), replacing(path) as temporary:
                temporary.write_bytes(data)
        return id

    def get(self, id: str) -> bytes:
        """Return a picture's bytes. A damaged file is deleted, so that the next run fetches it again."""
        path = self.path(id)
        try:
            data = path.read_bytes()
        except OSError as error:
            raise VisdisError(f"The stored picture {path} cannot be read. Run again to fetch a new copy.") from error
        if picture_id(data) != id:
            with suppress(OSError):
                path.unlink()
            raise VisdisError(f"The stored picture {path} was damaged. Run again to fetch a new copy.")
        return data
