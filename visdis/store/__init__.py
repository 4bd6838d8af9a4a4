"""DuckDB and the picture files: the only SQL that writes."""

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
    """One cache folder. It holds nothing open, so threads and processes can share it."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = cache_folder(folder)
        with explained(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        self.database = self.folder / "visdis.duckdb"
        self.uploads = self.folder / "uploads"
        self.networks = self.folder / "networks"
        self.pictures = PictureFiles(self.folder / "pictures")
        self.searches = Searches(self.database)
        self.computed = Computed(self.database)
        self.history = History(self.database)
        self.upkeep = Upkeep(self.database, self.pictures, self.networks, self.uploads)


def cache_folder(named: str | Path | None = None) -> Path:
    return Path(named or os.environ.get("VISDIS_CACHE") or default_folder()).expanduser().resolve()


def default_folder() -> Path:
    checkout = Path(__file__).parents[2]
    return checkout / "cache" if (checkout / "streamlit_app.py").exists() else user_data_path("visdis", appauthor=False)
