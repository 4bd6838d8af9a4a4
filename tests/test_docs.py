"""The manual against the product."""

import re
from pathlib import Path

import pytest

from visdis.cli import COMMANDS
from visdis.params import TUNABLES, Params

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/*.md"))
REFERENCE = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")


def parameter_row(name):
    about = TUNABLES[name]
    values = ", ".join(about.choices) or (f"{about.low:g} to {about.high:g}" if about.high else "")
    return f"| `--{name.replace('_', '-')}` | {about.symbol} | {getattr(Params, name)} | {values} | {about.help} |"


def test_the_reference_lists_every_parameter_and_command():
    assert [row for row in map(parameter_row, TUNABLES) if row not in REFERENCE] == []
    assert [c for c in COMMANDS if f"`visdis {c.__name__.rpartition('.')[2]}" not in REFERENCE] == []


def anchors(page):
    """Return the anchor that GitHub gives each heading of a page."""
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [README, ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in README.read_text(encoding="utf-8")] == []


def test_the_pages_that_the_code_names_exist():
    files = [ROOT / "Dockerfile", *ROOT.glob("visdis/**/*.py"), *ROOT.glob("benchmarks/**/*.py")]
    named = set()
    for file in files:
        named.update(re.findall(r"docs/[\w-]+\.md", file.read_text(encoding="utf-8")))
    assert named and [name for name in named if not (ROOT / name).exists()] == []
