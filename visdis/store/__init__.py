"""The cache folder: a DuckDB database and the picture files. No other package writes to the database."""

import os
from pathlib import Path

from platformdirs import user_data_path

from visdis.store.computed import Computed
from visdis.store.database import explained
from visdis.store.history import History
from visdis.store.pictures import PictureFiles
from visdis.store.searches import Searches
from visdis.store.upkeep import Upkeep


class Store:
    """One cache folder. It keeps no file open, so threads and processes can share it."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = cache_folder(folder)
        with explained(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        self.database = self.folder / "visdis.duckdb"
        self.uploads = self.folder / "uploads"
        self.networks = self.folder / "networks"
        self.indexes = self.folder / "indexes"
        self.pictures = PictureFiles(self.folder / "pictures")
        self.searches = Searches(self.database)
        self.computed = Computed(self.database)
        self.history = History(self.database)
        self.upkeep = Upkeep(self.database, self.pictures, self.networks, self.uploads, self.indexes)


def cache_folder(named: str | Path | None = None) -> Path:
    """Return the folder that the user named, or else the one in VISDIS_CACHE, or else the default."""
    folder = named or os.environ.get("VISDIS_CACHE") or default_folder()
    return Path(folder).expanduser().resolve()


def default_folder() -> Path:
    """Return cache/ in a checkout, and the user's data folder for an installed package."""
    checkout = Path(__file__).parents[2]
    if (checkout / "streamlit_app.py").exists():
        return checkout / "cache"
    return user_data_path("visdis", appauthor=False)
