import pytest


@pytest.fixture
def result(shape_result):
    return shape_result


@pytest.fixture
def out(tmp_path):
    return tmp_path / "exports" / "out"
