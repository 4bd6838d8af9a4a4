"""A folder of pictures with no text, searched with the real SigLIP."""

from tests.pipeline.results import kinds_kept, run
from tests.shapes import SENSES, kind_of, save

QUERIES = {"stripe pattern": "stripe", "checkerboard pattern": "grid"}


def test_a_query_finds_its_own_pictures_and_few_look_alikes(pipeline, tmp_path):
    for kind in SENSES:
        for number in range(8):
            save(tmp_path, kind, number)
    result = run(pipeline, tmp_path / "images", "pattern", senses=list(QUERIES))
    for sense in result.senses:
        kinds = [kind_of(member.picture.hit.file) for member in sense.members]
        assert kinds.count(QUERIES[sense.name]) == 8 > len(kinds) / 2
    assert kinds_kept(result) == {query: {kind} for query, kind in QUERIES.items()}
