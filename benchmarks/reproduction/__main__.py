"""Measures the paper's claims, and writes the figures, the table and the charts of docs/reproduction.md.

python -m benchmarks.reproduction COLLECTION SEARCHES... [--tune dog board --epochs 6]

All are folders as benchmarks/searches.py describes them. COLLECTION also has labels.csv (keyword, file, sense), with
test photos from outside it. A run that is stopped goes on from the cache.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple
from itertools import chain
from pathlib import Path

from plotly.offline import get_plotlyjs

from benchmarks.offline import go_offline
from benchmarks.reproduction import ablations, changes, learning
from benchmarks.searches import read_searches
from tests.ui.browser import chromium
from visdis.evaluation.claims import FILE, Claim
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.ui.accuracy.claims import claim_chart

DOCS = Path(__file__).parents[2] / "docs"


def table(claims: Sequence[Claim]) -> str:
    """Return the claims and their verdicts as a Markdown table."""
    rows = ["| Claim | Experiment | VGG-16 | Default |", "|---|---|---|---|"]
    for claim in claims:
        said = {name: f"**{word}**: {figure}" for name, (word, figure) in claim.verdicts.items()}
        on_vgg = said[ablations.PAPER]
        if ablations.TUNED in said:
            on_vgg += f"<br>Fine-tuned, {said[ablations.TUNED]}"
        rows.append(f"| {claim.text} | {claim.experiment} | {on_vgg} | {said[ablations.DEFAULT]} |")
    return "\n".join(rows) + "\n"


def draw(claims: Sequence[Claim], out: Path) -> None:
    """Save a screenshot of all the claims' charts."""
    margin = {"l": 50, "r": 10, "t": 40, "b": 40}
    divs = ""
    for claim in claims:
        chart = claim_chart(claim).update_layout(title=claim.text, template="plotly_white", margin=margin)
        divs += chart.to_html(full_html=False, include_plotlyjs=False)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1350, "height": 100})
        grid = "display:grid;grid-template-columns:repeat(3,440px)"
        page.set_content(f'<script>{get_plotlyjs()}</script><body style="{grid}">{divs}</body>')
        page.screenshot(path=out, full_page=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("searches", nargs="+", type=Path)
    parser.add_argument("--tune", metavar="KEYWORD", nargs="+", default=[], help="fine-tune VGG-16 on these too")
    parser.add_argument("--epochs", type=int, default=100, help="the epochs of fine-tuning")
    args = parser.parse_args()
    go_offline(ablations.SETTINGS[ablations.PAPER]["backbone"], *chain(*ablations.DEPTHS.values()))
    pipeline = open_pipeline()
    collection = list(read_searches(args.collection))
    labels = args.collection / "labels.csv"
    requests = defaultdict(list)  # by series
    for series, settings in ablations.SETTINGS.items():
        for search in collection:
            requests[series].append(make_request(pipeline, search.keyword, search.source, labels=labels, **settings))
    claims = []
    for claim in chain(
        ablations.with_given_senses(pipeline, requests, args.tune, args.epochs),
        ablations.with_found_senses(pipeline, requests),
        changes.follows_the_results(pipeline, collection),
        learning.helps_learning(pipeline, list(chain(*map(read_searches, args.searches)))),
    ):
        claims.append(claim)
        print(claim.text)
        for series, (word, figure) in claim.verdicts.items():
            print(f"  {series}: {word}, {figure}")
    lines = ",\n".join(json.dumps(astuple(claim), ensure_ascii=False) for claim in claims)
    FILE.write_text(f"[\n{lines}\n]\n", encoding="utf-8")
    page = DOCS / "reproduction.md"
    text = re.sub(r"\| Claim .*\n(\|.*\n)+", lambda _: table(claims), page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")
    draw(claims, DOCS / "images" / "reproduction.png")


if __name__ == "__main__":
    main()
