import pytest


@pytest.fixture
def result(pipeline, shape):
    return pipeline.run(shape)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "exports" / "out"
