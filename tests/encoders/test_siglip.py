from PIL import Image

from visdis.encoders.pictures import backbone_encoder
from visdis.encoders.siglip import SiglipText


def test_siglip_tells_pictures_by_their_words():
    colours = ("red", "green", "blue")
    images = [Image.new("RGB", (64, 64), colour) for colour in colours]
    vectors = backbone_encoder(SiglipText.pictures).encode(images).whole
    odds = vectors @ SiglipText().encode([*(f"{colour.upper()} wall" for colour in colours), "zebra " * 100]).T
    assert odds.argmax(axis=1).tolist() == [0, 1, 2]
