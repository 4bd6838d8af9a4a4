import os
import re
import shutil
import signal
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pytest

from tests.pipeline.children import Child, posix_only
from tests.store.released import CORRECTIONS, FOLDER
from visdis.errors import VisdisError
from visdis.store import Store, database
from visdis.store.database import MIGRATIONS, transaction
from visdis.types import Correction, Edit

pytestmark = pytest.mark.reopens_store

NOBODY = 65534


def note(store, *targets):
    store.history.correct("source", "bass", [Correction(Edit.FORCE, str(target)) for target in targets])


def notes(store):
    return [correction.target for correction in store.history.corrections("source", "bass")]


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.suffix != ".lock"}


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "Ann's cache é")
    note(store, "kept")
    return store


def test_a_migration_runs_once_and_keeps_the_data(store, monkeypatch):
    added = "ALTER TABLE corrections ADD COLUMN weight INTEGER DEFAULT 7"
    monkeypatch.setattr(database, "MIGRATIONS", [*MIGRATIONS, added])
    assert notes(store) == notes(store) == ["kept"]
    for each in (store, Store(store.folder / "new")):
        note(each, "later")
        with transaction(each.database) as db:
            assert db.execute("SELECT DISTINCT number, weight FROM format, corrections").fetchall() == [
                (len(MIGRATIONS) + 1, 7)
            ]


def test_a_failing_migration_changes_nothing(store, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(VisdisError):
        patch.setattr(database, "MIGRATIONS", [*MIGRATIONS, "DELETE FROM corrections", "DROP TABLE absent"])
        notes(store)
    assert notes(store) == ["kept"]


def test_a_newer_format_is_refused_and_left_alone(store):
    with transaction(store.database) as db:
        db.execute("UPDATE format SET number = 99")
    before = files(store.folder)
    with pytest.raises(VisdisError, match=r"newer visdis .format 99.*Upgrade"):
        note(store, "more")
    assert files(store.folder) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a database" * 1000,
        lambda data: b"SQLite format 3\0" + data[16:],
        lambda data: data[:5000],
        lambda data: data[: len(data) // 4],
        lambda data: data[:12288] + bytes(len(data) - 12288),
        lambda data: data.replace(b"kept", b"kelp"),
    ],
    ids=["empty", "text", "sqlite", "header cut", "body cut", "zeroed", "one byte"],
)
def test_a_damaged_database_is_named_and_left_and_the_way_out_works(store, damage):
    store.database.write_bytes(damage(store.database.read_bytes()))
    before = files(store.folder)
    with pytest.raises(VisdisError, match=f"{re.escape(str(store.database))} is damaged.*move it away"):
        notes(store)
    assert files(store.folder) == before
    store.database.rename(store.folder / "damaged")
    assert notes(store) == []


def test_running_out_of_memory_is_not_called_damage(store):
    with pytest.raises(VisdisError, match="out of memory") as error, transaction(store.database) as db:
        db.execute("SET memory_limit = '8MB'; SELECT list(i) FROM range(10_000_000) AS numbers(i)")
    assert "damaged" not in str(error.value)


def test_threads_lose_no_write(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: note(store, number), range(12)))
    assert sorted(notes(store)[1:], key=int) == list(map(str, range(12)))


def write_until_killed(folder, seconds):
    store = Store(folder)
    notes(store)
    threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGKILL)).start()
    while True:
        name = os.urandom(8).hex()
        note(store, name, name)
        os.write(1, f"{name}\n".encode())
        store.computed.add_step(name, 1, {"noise": np.random.default_rng().random(50_000)})


def write_and_die(folder):
    with transaction(Store(folder).database) as db:
        db.execute("UPDATE corrections SET target = 'changed'")
        db.commit()
        db.begin()
        db.execute("DELETE FROM corrections")
        os.kill(os.getpid(), signal.SIGKILL)


@posix_only
@pytest.mark.slow
def test_a_kill_inside_a_write_keeps_all_that_was_written_and_no_half(store):
    for seconds in (0.03, 0.07, 0.11, 0.17, 0.23):
        written = Child(write_until_killed, store.folder, seconds).wait().out.split()
        found = notes(store)[1:]
        assert set(written) <= set(found)
        assert found[::2] == found[1::2]


@posix_only
def test_a_kill_before_the_log_is_folded_in_loses_nothing(store):
    Child(write_and_die, store.folder).wait()
    assert notes(store) == ["changed"]


@posix_only
def test_moving_a_crashed_database_away_starts_afresh_and_keeps_its_log(store):
    Child(write_and_die, store.folder).wait()
    log = store.folder.joinpath("visdis.duckdb.wal").read_bytes()
    store.database.rename(store.folder / "damaged")
    note(store, "fresh")
    assert notes(store) == ["fresh"]
    assert log in files(store.folder).values()


def write_without_rights(folder):
    note(Store(folder), "allowed")
    for path in (folder, *folder.iterdir()):
        path.chmod(0o555)
    if os.geteuid() == 0:  # root may write anywhere
        os.seteuid(NOBODY)
    for attempt in (
        lambda: note(Store(folder), "refused"),
        lambda: Store(folder).pictures.put(b"picture"),
        lambda: Store(folder / "below"),
    ):
        with pytest.raises(VisdisError, match=f"{folder}.* cannot be written .Permission denied.*--cache"):
            attempt()


@posix_only
def test_a_read_only_folder_is_one_message():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        ended = Child(write_without_rights, Path(folder).resolve()).wait()
    assert ended.code == 0, ended.err


def use_old_store_without_rights(archive, folder):
    shutil.unpack_archive(archive, folder)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    if os.geteuid() == 0:
        os.seteuid(NOBODY)
    store = Store(folder)
    corrections = store.history.corrections("commons", "shape")
    assert [replace(each, id=0, anchors=()) for each in corrections] == CORRECTIONS
    with transaction(store.database) as db:
        assert db.execute("SELECT origin, passing FROM discoveries").fetchall()
    with pytest.raises(VisdisError, match="cannot be written"):
        note(store, "refused")
    for sql in ("DELETE FROM corrections", "UPDATE discoveries SET fault = ''", "DELETE FROM runs"):
        with pytest.raises(VisdisError, match="cannot be written"), transaction(store.database) as db:
            db.execute(sql)


@posix_only
@pytest.mark.parametrize("archive", sorted(FOLDER.glob("format-?.zip")), ids=lambda path: path.stem)
def test_a_read_only_store_of_each_released_format_is_read_and_not_written(archive):
    with tempfile.TemporaryDirectory() as folder:
        ended = Child(use_old_store_without_rights, archive, Path(folder).resolve()).wait()
    assert ended.code == 0, ended.err


def read_while_held(folder):
    with pytest.raises(VisdisError, match="Another program holds"):
        notes(Store(folder))


@posix_only
def test_a_database_that_another_program_holds_is_one_message(store):
    with duckdb.connect(store.database):
        ended = Child(read_while_held, store.folder).wait()
    assert ended.code == 0, ended.err


@pytest.mark.parametrize("holder", ["", "\nFile is already open in \nC:\\duckdb.exe (PID 7)"])
def test_a_lock_on_windows_is_not_called_damage_in_any_language(store, holder):
    with pytest.raises(VisdisError, match="program") as error, transaction(store.database):
        raise duckdb.IOException(f'IO Error: Cannot open file "visdis.duckdb": Der Prozess kann nicht…{holder}')
    assert "damaged" not in str(error.value)
