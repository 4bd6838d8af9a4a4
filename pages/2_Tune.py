"""The paper's steps, each with its sliders and its chart."""

from visdis.ui import tune
from visdis.ui.shared import frame

INTRODUCTION = "The paper's three steps. Move a slider, and watch its chart and the senses change."

frame.fragment_page("Tune", INTRODUCTION, tune.show)
