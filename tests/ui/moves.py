"""What a user reads and does, in Streamlit's own test runner."""

import json
import re

from tests.ui.conftest import settle


def html(app):
    return "".join(element.proto.body for element in app.get("html"))


def words(app):
    """What the page says, without Markdown's escapes."""
    kinds = ("header", "subheader", "markdown", "caption", "info", "warning", "error")
    return " ".join(e.value for kind in kinds for e in getattr(app, kind)).replace("\\", "").replace("\u2060", "")


def charts(app):
    return [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]


def drawings(app):
    return "".join(str(json.loads(each.proto.json)) for each in app.get("bidi_component") if each.proto.json)


def press(app, label):
    next(button for button in app.button if button.label.startswith(label)).click()
    return settle(app)


def control(widgets, name):
    return next(widget for widget in widgets if str(widget.key).startswith(f"url.{name}."))


def move(app, name, value):
    control(app.slider, name).set_value(value)
    return settle(app)


def edit(app, name):
    """Opens a sense's menu, for one run."""
    names = re.findall(r'class="vd-sense">.*?<b>([^<]+)', html(app))
    app.session_state[f"edit.{names}{name}"] = True
    return app.run()


def bars(app):
    """Return the θ of each candidate on the Tune page, above the line and below it."""
    above, _, below = drawings(app).partition('class="vd-cut"')
    pattern = r"<span>([^<]+)</span><i>.*?</i><b>(\d+)</b></button>"
    return [{name: int(theta) for name, theta in re.findall(pattern, part)} for part in (above, below)]


def colours(app):
    """Return each pair of a colour and a sense's name on the page."""
    return set(re.findall(r'--colour:(#\w+)"><b>([^<]+)', html(app)))
