"""On a slow link the browser's requests bring settings that are out of date. So do the ticks that ask after a job."""

import re

import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg

from tests.ui.browser import chromium, needs_chromium, open_tab, serving, settled, slider

pytestmark = [pytest.mark.slow, pytest.mark.reopens_store, needs_chromium]


class Link:
    """Once the Tune page is drawn, the browser's requests wait for `deliver`."""

    def __init__(self, page):
        self.page, self.requests, self.drawn, self.answers = page, [], False, None
        page.route_web_socket("**/stream", self.connect)

    def connect(self, browser):
        self.browser, self.server = browser, browser.connect_to_server()
        browser.on_message(lambda request: self.requests.append(request) if self.drawn else self.server.send(request))
        self.server.on_message(self.answer)

    def answer(self, message):
        self.drawn |= "At α".encode() in message
        (self.browser.send if self.answers is None else self.answers.append)(message)

    def next_request(self, *, tick):
        for _ in range(1000):
            while self.requests:
                if BackMsg.FromString(request := self.requests.pop(0)).rerun_script.is_auto_rerun == tick:
                    return request
            self.page.wait_for_timeout(50)
        raise AssertionError("the browser asked for nothing")

    def deliver(self, *requests):
        """The browser gets no answer until the server has had them all."""
        self.answers = []
        for request in requests:
            self.server.send(request)
            self.page.wait_for_timeout(700)
        answers, self.answers = self.answers, None
        for message in answers:
            self.browser.send(message)
        self.page.wait_for_timeout(700)
        settled(self.page)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with serving("visdis", "app", "--cache", tmp_path_factory.mktemp("link")) as address, chromium() as browser:
        yield browser, address


@pytest.fixture
def tune(app):
    """Each test has a β of its own, so that the sliders' bands are still to be worked out."""
    browser, address = app
    link = Link(page := open_tab(browser, "about:blank"))

    def opened(beta):
        page.goto(f"{address}/Tune?beta={beta}")
        expect(page.get_by_text("At α = 0.6,")).to_be_visible()
        settled(page)
        return page, link

    yield opened
    page.close()


@pytest.mark.parametrize(("beta", "before", "after"), [(20, 1, 0), (40, 0, 6)])
def test_no_tick_undoes_a_move(tune, beta, before, after):
    page, link = tune(beta)
    slider(page, "α").press("Home")
    move, tick = link.next_request(tick=False), link.next_request(tick=True)
    link.deliver(*[tick] * before, move, *[tick] * after)
    expect(page.get_by_text("At α = 0.2,")).to_be_visible()
    expect(page).to_have_url(re.compile("alpha=0.2"))


def test_a_second_move_keeps_the_first(tune):
    page, link = tune(25)
    moves = []
    for symbol in ("α", "β"):
        slider(page, symbol).press("Home")
        moves.append(link.next_request(tick=False))
    link.deliver(*moves)
    expect(page.get_by_text(re.compile("At α = 0.2,.* β = 10 sets"))).to_be_visible()
    expect(page).to_have_url(re.compile("(?=.*alpha=0.2).*beta=10"))
