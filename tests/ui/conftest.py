from pathlib import Path
from unittest.mock import patch

import pytest
from streamlit.testing.v1 import AppTest

from visdis.ui.shared import backend, work

ROOT = Path(__file__).parents[2]


def settle(app):
    """Run the page, and let it wait for each job in place of showing progress, as AppTest never ticks a fragment."""
    with patch.object(work, "WAIT_SECONDS", 240):
        app.run()
    assert not app.exception, app.exception[0].stack_trace
    assert not app.get("progress")
    return app


@pytest.fixture(autouse=True)
def _no_installed_components(monkeypatch):
    """AppTest reads every installed package's metadata for each app, and visdis brings its own components."""
    monkeypatch.setattr("streamlit.components.v2.manifest_scanner.scan_component_manifests", list)


@pytest.fixture(autouse=True)
def _no_polling(monkeypatch):
    """AppTest checks every millisecond whether its script has ended, and then joins the script's thread anyway."""
    monkeypatch.setattr("streamlit.testing.v1.local_script_runner.require_widgets_deltas", lambda *_: None)


@pytest.fixture
def visit(cache, table, monkeypatch):
    """Opens a page, named as in its URL, on the keyword "shape"."""
    monkeypatch.setenv("VISDIS_CACHE", str(cache))
    # Whether a page showed its sliders' bands would depend on timing. The browser's tests wait for them.
    monkeypatch.setattr("visdis.ui.tune.bands.stretches", lambda *_, **__: [])

    def open_page(name="", **settings):
        app = AppTest.from_file(ROOT / "streamlit_app.py", default_timeout=300)
        if name:
            app.switch_page(f"pages/{next(ROOT.glob(f'pages/*{name}.py')).name}")
        for setting, value in ({"source": table, "keyword": "shape"} | settings).items():
            app.query_params[setting] = value if isinstance(value, list) else str(value)
        return settle(app)

    yield open_page
    for public in (False, True):  # or background jobs would run on into later tests
        running = backend.jobs_of(cache.resolve(), public).cancel_all()
        assert all(job.wait(240) for job in running)
