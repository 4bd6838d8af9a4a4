"""A user who wanders through a slowed app. WALK_STEPS, WALK_SEED and WALK_SERVER=visdis vary the walk."""

import json
import os
import random
import re
import shlex
import time
from collections import Counter
from functools import partial
from itertools import permutations
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.ui.browser import PATIENCE, chromium, go, needs_chromium, open_tab, serving, settled, slider
from visdis.cli import build_parser, main
from visdis.params import TUNABLES, Params
from visdis.store import Store
from visdis.types import NONE_OF_THESE
from visdis.ui.shared.corrections import actions
from visdis.ui.tune.chart import format_d

pytestmark = [pytest.mark.slow, pytest.mark.reopens_store, needs_chromium]

SLIDERS = {"Tune": ("alpha", "beta", "top_n", "probes"), "Senses": ("strictness",)}
NAMES = {"": ".vd-card b", "Tune": ".vd-present .vd-name b", "Senses": ".vd-sense b"}
PAGED = 8  # senses
MAX_ROWS_WITH_FIGURES = 8


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    cache, server = tmp_path_factory.mktemp("walk"), os.environ.get("WALK_SERVER", "tests.ui.slowed")
    with serving(server, "app", "--cache", cache) as address, chromium() as browser:
        yield browser, address, cache


def eventually(look, expected):
    deadline = time.monotonic() + PATIENCE / 1000
    while look() != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert look() == expected


class Walker:
    """It keeps its own account of what the browser's history should hold."""

    def __init__(self, page, rng, corrections):
        self.page, self.rng, self.corrections = page, rng, corrections
        self.history, self.made = [("Tune", {"keyword": "wheel"})], 0

    @property
    def place(self):
        return self.history[-1][0]

    @property
    def settings(self):
        return self.history[-1][1]

    def moves(self):
        changed = self.settings.keys() & TUNABLES.keys()
        moves = [self.visit, self.visit, self.reload, *[self.back] * (len(self.history) > 1)]
        moves += [self.reset] * bool(changed) + [self.undo] * bool(self.corrections())
        moves += [self.slide] * 2 * (self.place in SLIDERS) + [self.pin, self.slide] * (self.place == "Tune")
        return moves + [self.rename, self.drop, self.accept] * (self.place == "Senses")

    def arrive(self, place, **changes):
        entry = place, {name: value for name, value in (self.settings | changes).items() if value is not None}
        self.history += [entry] * (entry != self.history[-1])

    def visit(self):
        place = self.rng.choice([place for place in (*NAMES, *SLIDERS, "Story") if place != self.place])
        go(self.page, place or "Home")
        self.arrive(place)

    def reload(self):
        self.page.reload()

    def back(self):
        self.page.go_back()
        self.history.pop()

    def reset(self):
        self.page.get_by_role("button", name="Reset settings").click()
        self.arrive(self.place, **dict.fromkeys(TUNABLES))

    def slide(self):
        about = TUNABLES[name := self.rng.choice(SLIDERS[self.place])]
        now = self.value(name)
        ends = {"Home": about.low, "End": about.high, "ArrowLeft": now - about.step, "ArrowRight": now + about.step}
        key = self.rng.choice([key for key, value in ends.items() if about.low <= round(value, 6) <= about.high])
        slider(self.page, about.symbol or about.label).press(key)
        value = type(now)(round(ends[key], 6))
        self.arrive(self.place, **{name: None if value == getattr(Params, name) else str(value)})

    def pin(self):
        self.page.get_by_role("button", name=re.compile(r"\bPin$")).first.click()
        self.arrive("Tune", pinned="_".join(f"{self.value(name):g}" for name in SLIDERS["Tune"]))

    def rename(self):
        if self.page.locator(".vd-sense").count():
            self.made += 1
            self.page.get_by_role("button", name="Edit").first.click()
            self.page.get_by_role("textbox", name="New name").fill(f"name {self.made}")
            self.corrected(self.page.get_by_role("button", name="Rename"), +1)

    def accept(self):
        """One of the other names, splits and joins that are on offer."""
        if offered := self.page.locator("[class*=st-key-chips-] button:visible").all():
            self.corrected(self.rng.choice(offered), +1)

    def drop(self):
        self.page.locator("[data-pick]").first.click()
        self.corrected(self.page.get_by_role("button", name="Drop", exact=True), +1)

    def undo(self):
        self.page.get_by_role("button", name=re.compile(r"\d correction")).click()
        self.corrected(self.page.get_by_role("button", name="Undo").first, -1)
        self.page.keyboard.press("Escape")

    def corrected(self, button, change):
        before = len(self.corrections())
        button.click()
        eventually(lambda: len(self.corrections()), before + change)

    def value(self, name):
        return type(getattr(Params, name))(self.settings.get(name, getattr(Params, name)))

    def url(self):
        parts = urlsplit(self.page.evaluate("location.href"))
        return parts.path.strip("/"), dict(parse_qsl(parts.query))

    def command(self):
        """The sidebar's, once it has the walker's settings."""

        def flags():
            return {name: v for name, v in vars(build_parser().parse_args(words())).items() if name in TUNABLES}

        def words():
            return shlex.split(self.page.get_by_test_id("stCode").inner_text())[1:]

        self.page.get_by_role("button", name="Command").click()
        eventually(flags, {name: self.value(name) if name in self.settings else None for name in TUNABLES})
        found = words()
        self.page.keyboard.press("Escape")
        return found


def test_the_url_the_sliders_the_command_and_the_senses_always_agree(app, capsys):
    browser, address, cache = app
    page, rng = open_tab(browser, f"{address}/Tune?keyword=wheel"), random.Random(os.environ.get("WALK_SEED", "0"))
    walker, taken = Walker(page, rng, lambda: actions(Store(cache).history.corrections("sample", "wheel"))), []
    reports = {}
    expect(page.locator(".vd-tile").first).to_be_visible()
    for step in range(int(os.environ.get("WALK_STEPS", "12"))):
        move = rng.choice(walker.moves()) if step else walker.slide  # so that every walk checks the Tune page
        taken.append(move.__name__)
        try:
            move()
            eventually(walker.url, walker.history[-1])
            settled(page)
            if (asked := (*(command := walker.command()), str(walker.corrections()))) not in reports:
                main([*command, "--json"])
                reports[asked] = json.loads(capsys.readouterr().out)
            check(page, walker, reports[asked])
        except Exception as fault:
            fault.add_note(f"After {taken}, at {walker.history[-1]}")
            raise
    page.close()


def check_tune(page, report):
    """Check the bars, the sentences and the matrix against the JSON of the same run."""

    def texts(selector):
        return page.locator(selector).all_text_contents()

    def bars(selector):
        return sorted(zip(texts(f"{selector} span"), texts(f"{selector} b"), strict=False))

    queries = report["queries"]
    for selector, is_compared in ((".vd-compared", True), (".vd-left-out", False)):
        expected = [(row["query"], str(row["theta"])) for row in queries if row["compared"] == is_compared]
        eventually(partial(bars, selector), sorted(expected))
    sentences = sorted(f"{row['query']}: {row['reason']}." for row in queries)
    eventually(lambda: sorted(texts(".vd-sentences li")), sentences)
    cells = []
    for m, n in permutations(range(len(report["rho"])), 2):
        pair = f"{queries[m]['query']} · {queries[n]['query']}"
        cells.append(f"{pair}\nρ = {report['rho'][m][n]:.3f}, D = {report['distinctness'][m][n]:,.2f}")
    eventually(lambda: sorted(texts(".vd-cell title")), sorted(cells))
    # The figures are left out where the cells are too narrow for them.
    figures = [format_d(d) for m, row in enumerate(report["distinctness"]) for n, d in enumerate(row) if m != n]
    assert sorted(texts(".vd-figure")) == (sorted(figures) if len(report["rho"]) <= MAX_ROWS_WITH_FIGURES else [])
    for section in page.locator(".vd-outcomes section").all():
        sense = section.locator(".vd-name b").text_content()
        members = section.locator("li span").all_text_contents()
        assert sorted(members) == sorted(row["query"] for row in queries if row["sense"] == sense)
    row_senses = {row["sense"] or "not selected" for row in queries if row["compared"]}
    assert set(texts(".vd-chart rect:not(.vd-cell) title")) == (row_senses if cells else set())


def check(page, walker, report):
    shares = Counter(result["sense"] for result in report["results"])
    senses = sorted(report["senses"], key=lambda sense: shares[sense["query"]], reverse=True)
    if walker.place == "Tune":
        check_tune(page, report)
    names = [sense["query"] for sense in senses]
    if walker.place in NAMES:
        paged = walker.place == "Senses"
        shown = page.locator(NAMES[walker.place]).all_inner_texts
        eventually(lambda: sorted(set(shown()) - {NONE_OF_THESE}), sorted(names[: PAGED if paged else None]))
    if walker.place == "Senses":
        kept = [sum(image["kept"] for image in sense["images"]) for sense in senses[:PAGED]]
        eventually(page.get_by_text(re.compile(r"^Kept: ")).all_inner_texts, [f"Kept: {n}" for n in kept if n])
    for name in SLIDERS.get(walker.place, ()):
        expect(slider(page, TUNABLES[name].symbol or TUNABLES[name].label)).to_have_value(f"{walker.value(name):g}")
    for text in page.locator(".vd-band .vd-now").all_text_contents():
        assert not text or int(text.split()[0]) == len(senses)
    settled(page)
    assert walker.url() == walker.history[-1]


def test_no_label_is_lost_and_one_press_is_one_row_to_undo(app):
    browser, address, cache = app

    def labels():
        return {each.target: each.value for each in Store(cache).history.corrections("sample", "bow")}

    page = open_tab(browser, f"{address}/Accuracy?keyword=bow&labelling=True")
    page.locator("[data-pick]").first.click()
    expect(page.get_by_text("1 picture selected")).to_be_visible()
    page.get_by_role("combobox", name="Where to").fill("odd one")
    page.get_by_role("option", name="odd one").click()
    page.get_by_role("button", name="Label", exact=True).click()
    expect(page.get_by_text("Labelled: 1", exact=True)).to_be_visible()
    first, accept = labels(), page.get_by_role("button", name=re.compile(r"Accept \d+ suggestions"))
    settled(page)
    offered = int(re.search(r"\d+", accept.inner_text())[0])
    accept.dblclick()
    expect(page.get_by_text(f"Labelled: {offered + 1}", exact=True)).to_be_visible()
    go(page, "Home")
    page.go_back()
    page.reload()
    page.get_by_role("button", name="2 corrections").click()
    assert len(labels()) == offered + 1 and labels().items() >= first.items()
    page.get_by_role("button", name="Undo").first.click()
    eventually(labels, first)
