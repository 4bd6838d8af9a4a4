import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from visdis.model.features import Features, Patches
from visdis.store import Store
from visdis.store.database import transaction
from visdis.store.searches import Fetch
from visdis.types import Correction, Edit, Hit, Page

pytestmark = pytest.mark.reopens_store

MB = 2**20


def fill(store, keyword, *pictures):
    """A search with these pictures, their features, a 4 MB step, a network and a correction."""
    rng = np.random.default_rng(0)
    snapshot = store.searches.snapshot("source", keyword, "").id
    ids = [store.pictures.put(name.encode() * 1000) for name in pictures]
    store.searches.add_pages(snapshot, [(keyword, 0, Page(tuple(Hit(name, name) for name in pictures)))])
    store.searches.add_fetches(snapshot, [Fetch(name, "", id) for name, id in zip(pictures, ids, strict=True)])
    patches = Patches.compress(rng.normal(size=(len(ids), 64, 64)).astype(np.float32))
    store.computed.add_features("model", ids, Features(np.ones((len(ids), 8)), np.ones((len(ids), 256)), patches))
    store.computed.add_step(keyword, snapshot, {"noise": rng.integers(0, 256, 4 * MB, dtype=np.uint8)})
    store.history.correct("source", keyword, [Correction(Edit.FORCE, "query")])
    store.history.add_run(snapshot, {}, [])
    store.networks.mkdir(exist_ok=True)
    (store.networks / f"{snapshot}-weights").write_bytes(bytes(MB))
    return snapshot


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "it's here")
    fill(store, "bass", "a", "b")
    fill(store, "guitar", "b", "c", "d")
    return store


def usage(store):
    return {each.keyword: each for each in store.upkeep.usage()}


def pictures(store):
    """Those with a file, and those with features."""
    files = {path.name: path.read_text()[0] for path in store.pictures.folder.glob("*/*")}
    return "".join(sorted(files.values())), "".join(sorted(files[id] for id in store.computed.embedded("model")))


def test_usage_by_keyword(store):
    guitar, bass = store.upkeep.usage()
    assert (bass.keyword, bass.searches, bass.corrections) == ("bass", 1, 1)
    assert 5 * MB < bass.recomputable < guitar.recomputable < 5.1 * MB
    assert 2000 < bass.kept < 3000 < guitar.kept < 4000


def test_cleaning_a_keyword_spares_the_users_data_and_other_keywords(store):
    before, size = usage(store), store.upkeep.size()
    store.upkeep.clean("bass")
    assert pictures(store) == ("abcd", "bcd")
    assert store.computed.step("bass") is None
    after = usage(store)
    assert after["guitar"] == before["guitar"]
    assert (after["bass"].kept, after["bass"].corrections) == (before["bass"].kept, 1)
    assert size - store.upkeep.size() > 4.9 * MB


def test_cleaning_everything(store):
    store.upkeep.clean()
    assert pictures(store) == ("abcd", "")
    assert [(each.recomputable, each.searches, each.corrections) for each in store.upkeep.usage()] == [(0, 1, 1)] * 2


def test_forgetting_spares_what_another_keyword_shares(store):
    before = usage(store)
    store.upkeep.forget("bass")
    assert pictures(store) == ("bcd", "bcd")
    assert usage(store) == {"guitar": before["guitar"]}
    assert [run.snapshot.keyword for run in store.history.runs()] == ["guitar"]
    assert b"bass" not in store.database.read_bytes()


def test_the_rewritten_store_keeps_its_layout_and_never_reuses_a_number(store):
    def layout():
        with transaction(store.database) as db:
            return sorted(db.execute("SELECT sql FROM duckdb_tables()").fetchall())

    before, last = layout(), store.history.corrections("source", "guitar")[0].id
    store.upkeep.forget("guitar")
    assert layout() == before
    assert fill(store, "fish", "e") > last


def test_no_write_is_lost_while_the_file_is_rewritten(store):
    with ThreadPoolExecutor(2) as pool:
        cleanings = pool.submit(lambda: [store.upkeep.clean("bass") for _ in range(4)])
        for number in range(12):
            store.history.correct("source", "fish", [Correction(Edit.FORCE, str(number))])
        cleanings.result()
    assert len(store.history.corrections("source", "fish")) == 12


@pytest.mark.parametrize("fatal", ["os.remove", "os.rename"])
def test_a_crash_while_forgetting_harms_no_other_keyword(store, fatal):
    child = """
import os, sys
from visdis.store import Store
store = Store(sys.argv[1])
sys.addaudithook(lambda event, args: event == sys.argv[2] and ".lock" not in str(args[0]) and os._exit(9))
store.upkeep.forget("bass")
"""
    before = usage(store)["guitar"]
    assert subprocess.run([sys.executable, "-c", child, store.folder, fatal]).returncode == 9
    assert usage(store)["guitar"] == before
    store.upkeep.forget("bass")
    assert pictures(store) == ("bcd", "bcd")
    assert store.upkeep.size() < 9 * MB


def test_forgetting_takes_the_uploads_that_only_that_keyword_read(store):
    for folder, keywords in {"own": ["bass"], "shared": ["bass", "guitar"]}.items():
        (store.uploads / folder).mkdir(parents=True)
        for keyword in keywords:
            store.searches.snapshot(str(store.uploads / folder / "set.zip"), keyword, "")
    store.upkeep.forget("bass")
    assert [path.name for path in store.uploads.iterdir()] == ["shared"]


def test_cleaning_removes_old_pictures_that_no_search_knows(store):
    old, new = (store.pictures.path(store.pictures.put(data)) for data in (b"old", b"just stored"))
    for path in store.pictures.folder.glob("*/*"):
        if path != new:
            os.utime(path, (0, 0))
    store.upkeep.clean()
    assert (old.exists(), new.exists(), len(list(store.pictures.folder.glob("*/*")))) == (False, True, 5)
