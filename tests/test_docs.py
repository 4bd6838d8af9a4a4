"""The manual against the product."""

import re
from pathlib import Path

import pytest

from visdis.cli import COMMANDS
from visdis.params import TUNABLES, Params

ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")


def parameter_row(name):
    about = TUNABLES[name]
    values = ", ".join(about.choices) or (f"{about.low:g} to {about.high:g}" if about.high else "")
    return f"| `--{name.replace('_', '-')}` | {about.symbol} | {getattr(Params, name)} | {values} | {about.help} |"


def test_the_reference_lists_every_parameter_and_command():
    assert [row for row in map(parameter_row, TUNABLES) if row not in REFERENCE] == []
    assert [c for c in COMMANDS if f"`visdis {c.__name__.rpartition('.')[2]}" not in REFERENCE] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
