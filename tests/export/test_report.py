from dataclasses import replace

from bs4 import BeautifulSoup

from visdis.evaluation.accuracy import aca
from visdis.export.report import render_report
from visdis.pipeline.workspace import make_request
from visdis.types import Correction, Edit


def page_of(pipeline, result):
    return BeautifulSoup(render_report(pipeline, result), "html.parser")


def test_it_shows_the_senses_the_matrix_the_accuracy_and_the_settings(pipeline, table):
    result = pipeline.run(make_request(pipeline, "shape", table, labels=table.with_name("labels.csv"), alpha=0.65))
    page = page_of(pipeline, result)
    assert {heading.text for heading in page.select(".sense h2")} == {*result.names, "none of these"}
    assert len(page.select(".matrix .cell")) == len(result.analysis.top) ** 2
    assert f"ACA: {aca(result).value:.0%}" in page.text
    assert "--alpha 0.65" in page.pre.text and "--source ./results.csv --labels ./labels.csv" in page.pre.text
    assert str(table.parent) not in str(page)
    assert {int(number.text) for number in page.select(".number")} == set(range(1, len(page.select("ol li")) + 1))
    assert all(image["src"].startswith("data:image/jpeg") for image in page("img"))


def test_agreement_does_not_pass_for_accuracy(pipeline, result):
    text = page_of(pipeline, result).text
    assert "not a true accuracy" in text and "ACA" not in text


def test_the_webs_text_stays_text(pipeline, shape):
    name = '"><script>alert(1)</script>'
    result = pipeline.run(replace(shape, corrections=(Correction(Edit.RENAME, "grid shape", name),)))
    credit = {"title": name, "creator": "<b>\udcff", "page": "javascript:alert(1)", "licence": "CC0"}
    licence = 'https://example.org/"onclick="alert(1)'

    def credited(member):
        hit = replace(member.picture.hit, **credit, licence_url=licence)
        return replace(member, picture=replace(member.picture, hit=hit))

    senses = tuple(replace(sense, members=tuple(map(credited, sense.members))) for sense in result.senses)
    page = page_of(pipeline, replace(result, senses=senses))
    assert not page.select("script, b, [onclick]")
    assert name in [heading.text for heading in page("h2")]
    assert {link["href"] for link in page("a")} == {licence}


def test_a_keyword_without_senses_still_has_a_report(pipeline, table):
    page = page_of(pipeline, pipeline.run(make_request(pipeline, "nothing", "sample")))
    assert "No visual sense was found" in page.text
