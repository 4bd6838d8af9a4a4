from PIL import Image

from visdis.vision.embed import Embedder
from visdis.vision.text import SIGLIP, text_logits


def test_siglip_tells_pictures_by_their_words():
    colours = ("red", "green", "blue")
    vectors = Embedder(SIGLIP).embed([Image.new("RGB", (64, 64), colour) for colour in colours]).whole
    odds = text_logits(vectors.astype("float32"), [*(f"{colour.upper()} wall" for colour in colours), "zebra " * 100])
    assert odds.argmax(axis=1).tolist() == [0, 1, 2]
