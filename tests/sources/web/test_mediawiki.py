"""The Commons and Wikipedia clients against a real MediaWiki: Debian's package on SQLite and PHP's own server."""

import io
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image

from visdis.errors import VisdisError
from visdis.sources.check import check
from visdis.sources.queries.wikipedia import Wikipedia
from visdis.sources.web import open_web
from visdis.sources.web.download import download

PACKAGE = Path("/usr/share/mediawiki")
FISH = 53  # more than one page

needs_mediawiki = pytest.mark.skipif(
    not (PACKAGE.is_dir() and shutil.which("php")),
    reason="needs MediaWiki: apt install mediawiki php-cli php-sqlite3 php-gd",
)
pytestmark = [pytest.mark.slow, needs_mediawiki]

# The hooks stand in for Wikimedia's CommonsMetadata, Disambiguator and Wikibase extensions, which Debian does not ship.
SETTINGS = """
$wgPingback = false;
$wgUseInstantCommons = false;
$wgEnableEmail = false;
$wgEnableUploads = true;
$wgUseImageMagick = false;
$wgJobRunRate = 0;
$wgMainCacheType = CACHE_NONE;
$wgCacheDirectory = "$IP/cache";
$wgHooks['GetExtendedMetadata'][] = function ( &$data ) {
    $data['Artist'] = [ 'value' => '<a href="/wiki/User:Ann">Ann &amp; Bo</a>', 'source' => 'test' ];
    $data['LicenseShortName'] = [ 'value' => 'CC BY 4.0', 'source' => 'test' ];
};
$wgHooks['ParserAfterParse'][] = function ( $parser, &$text ) {
    if ( strpos( $text, 'may refer to' ) !== false ) {
        $parser->getOutput()->setPageProperty( 'disambiguation', '' );
    }
    if ( preg_match( '/In short: ([^.]+)/', $text, $match ) ) {
        $parser->getOutput()->setPageProperty( 'wikibase-shortdesc', $match[1] );
    }
};
"""
PAGES = {
    "Bass": "Bass may refer to: [[Sea bass]], [[Bass (fish)|a fish]], [[Tuba]], [[bass guitar]], [[Bass (surname)]] "
    + " ".join(f"[[Aa {n}]]" for n in range(510)),
    "Tuba": "An article that links to [[Tuba player]].",
    "Seal": "Seal may refer to: [[fur_seal]], {{anl|Seal (emblem)}}, [[Ann Seal]], [[Seal ring]]"
    " [[Navy seal#Unit|a unit]] <!-- [[Seal point]] --> [[File:Seal.jpg]] [[Category:Seal pages]]",
    "Fur seal": "#REDIRECT [[Arctocephalinae]]",
    "Arctocephalinae": "In short: Subfamily of mammals.",
    "Seal (emblem)": "In short: Device for making an impression in wax.",
    "Ann Seal": "In short: British painter.",
    "Seal ring": "#REDIRECT [[Jewellery#Rings]]",
    "Jewellery": "In short: Items of personal adornment.",
    "Navy seal": "Navy seal may refer to several units. In short: Topics referred to by the same term.",
}


@pytest.fixture(scope="module")
def wiki_url(tmp_path_factory):
    root = tmp_path_factory.mktemp("wiki")
    for part in PACKAGE.iterdir():
        if not part.is_symlink():  # the links lead to the system's own wiki
            (root / part.name).symlink_to(part)
    for folder in ("images", "extensions", "data", "cache", "uploads", "pages"):
        (root / folder).mkdir()
    environment = {"PATH": os.environ["PATH"], "MW_INSTALL_PATH": str(root)}

    def run(script, *arguments):
        command = ["php", "-d", "allow_url_fopen=0", f"maintenance/{script}.php", *map(str, arguments)]
        done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr

    with php_server(root, environment) as url:
        database = ["--dbtype=sqlite", f"--dbpath={root / 'data'}", f"--confpath={root}"]
        run("install", *database, f"--server={url}", "--scriptpath=", "--pass=only-for-this-test", "Test", "Admin")
        with (root / "LocalSettings.php").open("a") as settings:
            settings.write(SETTINGS)
        files = {f"Sea bass {n}.jpg": ("A sea bass", (400, 200)) for n in range(FISH)}
        for name, (description, size) in (files | {"Café & tuba.png": ("A tuba in a café", (90, 60))}).items():
            Image.effect_noise(size, 40).save(root / "uploads" / name)
            (root / "uploads" / name).with_suffix(".txt").write_text(description, encoding="utf-8")
        run("importImages", "--comment-ext=txt", root / "uploads")
        for title, source in PAGES.items():
            (root / "pages" / title).write_text(source)
        run("importTextFiles", *(root / "pages").iterdir())
        run("runJobs")
        yield url


@contextmanager
def php_server(root, environment):
    log = root / "server.log"
    command = ["php", "-d", "allow_url_fopen=0", "-S", "127.0.0.1:0", "-t", str(root)]
    with log.open("w") as output, subprocess.Popen(command, env=environment, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + 30
            while not (started := re.search(r"(http://127\.0\.0\.1:\d+)\)", log.read_text())):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield started[1]
        finally:
            server.terminate()


@pytest.fixture(autouse=True)
def wiki(web, wiki_url, monkeypatch):
    monkeypatch.setenv("VISDIS_COMMONS_URL", f"{wiki_url}/api.php")
    monkeypatch.setenv("VISDIS_WIKIPEDIA_URL", f"{wiki_url}/api.php")


def test_commons_pages_through_the_results_and_their_thumbnails_download(options):
    commons = open_web("commons", options)
    first = commons.search("Sea Bass", "Sea Bass")
    last = commons.search("Sea Bass", "Sea Bass", first.cursor)
    hits = first.hits + last.hits
    assert (len(first.hits), last.cursor) == (50, None)
    assert sorted(hit.title for hit in hits) == sorted(f"Sea bass {n}" for n in range(FISH))
    assert {(hit.creator, hit.licence) for hit in hits} == {("Ann & Bo", "CC BY 4.0")}
    downloads = download([hit.location for hit in hits], allow_private=True, max_bytes=10**6)
    assert [Image.open(io.BytesIO(data)).size for _, data in downloads] == [(330, 165)] * FISH


def test_commons_gives_a_lone_small_file_as_it_is(options):
    page = open_web("commons", options).search("café", "tuba café")
    (hit,) = page.hits
    assert (hit.title, hit.location, page.cursor) == ("Café & tuba", hit.original, None)
    assert "File:Caf%C3%A9_%26_tuba.png" in hit.page


def test_commons_finds_nothing(options):
    assert open_web("commons", options).search("zebra", "zebra").hits == ()


def test_commons_reports_the_wikis_own_error(options):
    with pytest.raises(VisdisError, match="gsroffset"):
        open_web("commons", options).search("bass", "bass", "not a cursor")


def test_check_passes(options):
    assert check("commons", options).startswith('50 results for "bass", 50 with a licence; downloaded one')


@pytest.mark.parametrize(
    ("keyword", "expected"),
    [("BASS", ["sea bass", "bass fish", "bass guitar"]), ("tuba", []), ("zebra", [])],
)
def test_wikipedia_reads_only_disambiguation_pages(keyword, expected):
    assert [candidate.query for candidate in Wikipedia().candidates(keyword, ())] == expected


def test_wikipedia_follows_each_link_to_its_own_short_description():
    assert [(candidate.query, candidate.glosses) for candidate in Wikipedia().candidates("seal", ())] == [
        ("fur seal", ("Subfamily of mammals",)),
        ("seal emblem", ("Device for making an impression in wax",)),
        ("seal ring", ()),
        ("navy seal", ()),
    ]
