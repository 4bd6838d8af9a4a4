"""Sort pictures into the senses of the classifier that lies beside this file. README.md describes it.

    pip install torch transformers safetensors pillow
    python predict.py PICTURE...

    from predict import Classifier
    Classifier().classify("photo.jpg")  # {"sense": ..., "nearest": ..., "score": ..., "probabilities": {...}}

A picture goes through these steps:

1. A pretrained backbone embeds it, and so does SigLIP if the classifier uses it.
2. A saliency head (SGN) maps where each class is. A class is a sense, or one of several that were merged into one.
3. A logistic regression gives the odds that the picture belongs to each class, and a linear head (DMIL) helps to
   choose between the classes. What was ruled out in training lowers the score.
4. If no sense reaches the threshold, the most salient area is cropped and classified by itself.

weights.safetensors holds, for c classes, m exemplars (pictures that surely show a class) and embeddings of d numbers:

    common (d), mean_picture       what is subtracted from the backbone's embeddings, and from SigLIP's
    sgn (c, d), dmil (c, d or 2d)  the two linear heads
    owners (c), classes (m)        each class's sense, and each exemplar's class
    centres (c, d)                 each class's centre
    exemplars (m, d), meanings     the exemplars' embeddings by the backbone, and by SigLIP
    descriptions, nouns, text      SigLIP's embeddings of a phrase for each class, of common nouns, and of "text"
    member/*, member by look/*     the regression's weights with SigLIP, and without it
    separators, unwanted, wanted   what was ruled out by pictures or by words, if anything
    better_nouns                   how many nouns may fit a picture better than the words that rule it out
    taught (c, d)                  the linear head that learned from the user's answers, if there were any

visdis wrote this file, which is under the MIT licence. It does not import visdis.
"""

import argparse
import hashlib
import io
import json
import math
import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageCms, ImageOps
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import interpolate, normalize, pad
from transformers import Dinov2Model, SiglipVisionModel
from transformers.utils import logging

Box = tuple[float, float, float, float]  # left, top, right and bottom, as fractions of the picture

# The classifier was trained with these values, so its weights fit no others.
INPUT_SIDE = 224  # pixels
REDUCED_SIDE = 448  # pixels of a large picture, after it is reduced
MAX_UNREDUCED_SIDE = 1024
MAX_UNREDUCED_BYTES = 100_000
MAX_RANK = 32  # of a feature map
MAX_FEATURE_MAP_BYTES = 30_000
SALIENT_SHARE = 1 / 32  # of a picture's patches, which DMIL sees beside the whole picture
MASK_SIDE = 64  # a saliency map is enlarged to this before a box is drawn
MIN_MASK_LEVEL = 0.45  # of a saliency map's peak
NEIGHBOURS = 3  # the exemplars of a class with which a picture is compared
SAME_PICTURE_COSINE = 0.999
MIN_CLASS_SPREAD = 0.25
MIN_EXEMPLARS_FOR_SIGLIP = 3
TAUGHT_FLOOR = 0.02  # added to each probability before the answers correct it
RULED_OUT_PRIOR = -0.3  # log odds
MIN_SCORE_FOR_CROP = 0.01
MIN_CROP_SIDE = 0.45  # of the picture's side

# Left to itself, Pillow also opens formats that run other programs, such as EPS.
FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF"]


@dataclass(frozen=True)
class Scores:
    """What the classifier makes of one picture or crop."""

    probabilities: list[float]  # by sense
    nearest: int  # the number of the likeliest sense
    score_before_ruling_out: float
    saliency: Tensor  # that sense's map, of shape (patches,)

    @property
    def score(self) -> float:
        return self.probabilities[self.nearest]


class Classifier:
    """The classifier in a folder. Its pretrained models are downloaded from Hugging Face on first use.

    `threshold` is the least probability at which a picture gets a sense. By default it is that of the exported run.
    """

    def __init__(self, folder: str | Path = Path(__file__).parent, threshold: float | None = None) -> None:
        config = json.loads(Path(folder, "classifier.json").read_bytes())
        self.senses: list[str] = config["senses"]
        self.params: dict[str, Any] = config["params"]
        self.threshold: float = self.params["strictness"] if threshold is None else threshold
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"The threshold must be a probability from 0 to 1, not {self.threshold:g}.")
        weights_file = Path(folder, "weights.safetensors")
        if hashlib.sha256(weights_file.read_bytes()).hexdigest() != config["sha256"][weights_file.name]:
            raise ValueError(f"{weights_file} is damaged. Copy the folder again.")
        self.weights = load_file(weights_file)
        for name, tensor in self.weights.items():
            if tensor.is_floating_point():
                self.weights[name] = tensor.float()
        self.backbone = Encoder(config["models"][0])
        self.siglip = Encoder(config["models"][1]) if len(config["models"]) > 1 else None

    @torch.inference_mode()
    def classify(self, picture: str | Path | Image.Image) -> dict[str, Any]:
        """Return the picture's `sense`, which is None for "none of these", and the `score` of its `nearest` sense.

        `probabilities` has the score of every sense. A file that cannot be read raises Pillow's error.
        """
        image = reduced(picture.copy()) if isinstance(picture, Image.Image) else read_picture(Path(picture))
        scores = self._score(image)
        # A small object can be lost in its scene. A picture that was ruled out gets no second try.
        if scores.score > MIN_SCORE_FOR_CROP and scores.score_before_ruling_out < self.threshold:
            min_level = MIN_MASK_LEVEL if self.params["saliency"] == "mended" else 0
            crop = crop_around(image, salient_box(scores.saliency, min_level))
            crop_scores = self._score(crop)
            if crop_scores.score >= self.threshold:
                scores = crop_scores
        nearest = self.senses[scores.nearest]
        return {
            "sense": nearest if scores.score >= self.threshold else None,
            "nearest": nearest,
            "score": scores.score,
            "probabilities": dict(zip(self.senses, scores.probabilities, strict=True)),
        }

    def _score(self, image: Image.Image) -> Scores:
        """Score a picture as it is, without a crop."""
        embedding, patches = self.backbone.embed(image)
        embedding = unit(embedding - self.weights["common"])  # without what all the keyword's pictures share
        siglip = self.siglip.embed(image)[0] if self.siglip else None
        patches = low_rank(unit(patches))
        maps = self.weights["sgn"] @ patches.T  # (classes, patches)
        logits = self.weights["dmil"] @ self._instance(embedding, patches, maps)

        belongs_to_any = 1.0
        if self.params["outliers"] == "mended":
            odds = torch.stack([self._log_odds(number, embedding, siglip) for number in range(len(logits))])
            logits = logits + odds
            belongs_to_any = odds.logsumexp(dim=0).sigmoid().item()

        # A class whose sense was left out of the export has no owner, so its pictures are "none of these".
        owned = self.weights["owners"] == torch.arange(len(self.senses))[:, None]  # (senses, classes)
        shares = logits.softmax(dim=0)
        if "taught" in self.weights:
            taught = self._taught(belongs_to_any * shares, embedding, siglip)
            belongs_to_any = taught.sum().item()
            shares = taught / belongs_to_any
        sense_shares = (owned * shares).sum(dim=1)
        probabilities = belongs_to_any * (owned * shares * self._not_ruled_out(embedding, siglip)).sum(dim=1)
        share_without_sense = 1 - sense_shares.sum().item()
        nearest = int(sense_shares.argmax())
        best_class = logits.masked_fill(~owned[nearest], -math.inf).argmax()
        return Scores(
            probabilities=[round(probability, 4) for probability in probabilities.tolist()],
            nearest=nearest,
            score_before_ruling_out=belongs_to_any * max(sense_shares[nearest].item(), share_without_sense),
            saliency=maps[best_class],
        )

    def _instance(self, embedding: Tensor, patches: Tensor, maps: Tensor) -> Tensor:
        """Return DMIL's input: the whole picture, its salient box, or the picture with its most salient patches."""
        if self.params["instance"] == "whole":
            return embedding
        if self.params["instance"] == "box":
            box = salient_box(maps[maps.mean(dim=1).argmax()], min_level=0)
            return unit(patches_in(box, patches).mean(dim=0))
        salient = maps.amax(dim=0).topk(round(SALIENT_SHARE * len(patches))).indices
        return unit(torch.cat([embedding, unit(patches[salient].mean(dim=0))]))

    def _log_odds(self, number: int, embedding: Tensor, siglip: Tensor | None) -> Tensor:
        """Return the log odds that a picture belongs to this class rather than to none."""
        members = self.weights["classes"] == number
        centre = self.weights["centres"][number]
        cosines = between_different_pictures(self.weights["exemplars"][members] @ embedding)
        closest = cosines.sort(descending=True).values[:NEIGHBOURS]
        features = {"bias": torch.tensor(1.0), "centre": centre @ embedding, "look": mean(closest) * centre.norm()}
        regression = "member by look"
        if siglip is not None:
            exemplars = self.weights["meanings"][members]
            exemplars = exemplars[~exemplars[:, 0].isnan()]  # SigLIP has not embedded them all
            if len(exemplars) >= MIN_EXEMPLARS_FOR_SIGLIP:
                features |= self._siglip_features(number, exemplars, siglip)
                regression = "member"
        odds = torch.zeros(1)
        for name, weight in self.weights.items():
            if name.startswith(f"{regression}/"):
                odds += weight * features[name.removeprefix(f"{regression}/")]
        return odds[0]

    def _siglip_features(self, number: int, exemplars: Tensor, siglip: Tensor) -> dict[str, Tensor]:
        """Return how like a class's exemplars a picture is, how its description ranks, and how much is mere text."""
        exemplars = unit(exemplars - self.weights["mean_picture"])
        spread = mean(between_different_pictures(exemplars @ exemplars.T)).clamp(min=MIN_CLASS_SPREAD**2).sqrt()
        cosines = between_different_pictures(exemplars @ unit(siglip - self.weights["mean_picture"]))
        noun_scores = self.weights["nouns"] @ siglip
        better_nouns = (noun_scores > self.weights["descriptions"][number] @ siglip).sum()
        return {
            "meaning": mean(cosines) / spread,
            "rank": better_nouns.log1p(),
            "text": self.weights["text"] @ siglip - noun_scores.logsumexp(dim=0),
        }

    def _taught(self, probabilities: Tensor, embedding: Tensor, siglip: Tensor | None) -> Tensor:
        """Return each class's probability after the correction that was learned from the user's answers."""
        vector = embedding if siglip is None else unit(siglip - self.weights["mean_picture"])
        none = (1 - probabilities.sum()).clamp(min=0)
        offsets = (torch.cat([probabilities, none[None]]) + TAUGHT_FLOOR).log()
        return (offsets + pad(self.weights["taught"] @ vector, (0, 1))).softmax(dim=0)[:-1]

    def _not_ruled_out(self, embedding: Tensor, siglip: Tensor | None) -> Tensor:
        """Return, for each class, the probability that a picture is nothing that was ruled out."""
        probability = torch.ones(len(self.weights["owners"]))
        if "separators" in self.weights:  # by example pictures: a linear SVM for each unwanted thing and each class
            with_bias = pad(embedding if siglip is None else siglip, (0, 1), value=1)
            odds = (self.weights["separators"] @ with_bias).amax(dim=0)
            probability *= 1 - (odds + RULED_OUT_PRIOR).sigmoid()
        if "unwanted" in self.weights and siglip is not None:  # by words
            wanted = (self.weights["wanted"] @ siglip).max()
            if "better_nouns" in self.weights:
                best_nouns = (self.weights["nouns"] @ siglip).topk(int(self.weights["better_nouns"])).values
                wanted = torch.maximum(wanted, best_nouns[-1])
            odds = (self.weights["unwanted"] @ siglip).max() - wanted
            probability *= 1 - (odds + RULED_OUT_PRIOR).sigmoid()
        return probability


class Encoder:
    """DINOv2 or SigLIP's picture side, named as "repository@revision"."""

    def __init__(self, name: str) -> None:
        repository, revision = name.split("@")
        self.is_siglip = "siglip" in repository
        architecture = SiglipVisionModel if self.is_siglip else Dinov2Model
        self.model = architecture.from_pretrained(repository, revision=revision, dtype=torch.float32)
        self.mean = torch.tensor((0.5, 0.5, 0.5) if self.is_siglip else (0.485, 0.456, 0.406))
        self.std = torch.tensor((0.5, 0.5, 0.5) if self.is_siglip else (0.229, 0.224, 0.225))

    def embed(self, image: Image.Image) -> tuple[Tensor, Tensor]:
        """Return an RGB picture's embedding, of unit length, and its feature map, of shape (patches, channels)."""
        square = image.resize((INPUT_SIDE, INPUT_SIDE), Image.Resampling.BICUBIC)
        pixels = torch.frombuffer(bytearray(square.tobytes()), dtype=torch.uint8).view(1, INPUT_SIDE, INPUT_SIDE, 3)
        pixels = (pixels / 255 - self.mean) / self.std
        output = self.model(pixels.permute(0, 3, 1, 2))
        tokens = output.last_hidden_state[0]
        if self.is_siglip:
            return unit(output.pooler_output[0]), tokens
        return unit(tokens[0]), tokens[1:]


def unit(vectors: Tensor) -> Tensor:
    """Scale vectors to unit length."""
    return normalize(vectors, dim=-1)


def mean(values: Tensor) -> Tensor:
    """Return the mean of some values, or 0 if there are none."""
    return values.sum() / max(len(values), 1)


def between_different_pictures(cosines: Tensor) -> Tensor:
    """Drop the cosines of a picture with itself, so that an exemplar does not vouch for itself."""
    return cosines[cosines < SAME_PICTURE_COSINE]


def low_rank(patches: Tensor) -> Tensor:
    """Keep a feature map's strongest components, as the heads were trained on maps that were stored so."""
    rank = min(MAX_RANK, MAX_FEATURE_MAP_BYTES // sum(patches.shape))
    left, strengths, right = torch.linalg.svd(patches, full_matrices=False)
    return left[:, :rank] * strengths[:rank] @ right[:rank]


def salient_box(saliency: Tensor, min_level: float) -> Box:
    """Return the box around a map's largest salient area, or the whole picture if nothing stands out."""
    side = math.isqrt(len(saliency))
    enlarged = interpolate(saliency.view(1, 1, side, side), MASK_SIDE, mode="bilinear")[0, 0].clamp(min=0)
    grey = (enlarged * (255 / enlarged.max().clamp(min=1e-9))).long()
    area = largest_area(grey > max(otsu_threshold(grey), 255 * min_level))
    if not area:
        return 0, 0, 1, 1
    rows, columns = zip(*area, strict=True)
    left, top, right, bottom = min(columns), min(rows), max(columns) + 1, max(rows) + 1
    return left / MASK_SIDE, top / MASK_SIDE, right / MASK_SIDE, bottom / MASK_SIDE


def otsu_threshold(grey: Tensor) -> int:
    """Return the grey level that splits the pixels into two classes with the greatest variance between them."""
    counts = grey.flatten().bincount(minlength=256).double()
    count_below = counts.cumsum(dim=0)
    sum_below = (counts * torch.arange(256)).cumsum(dim=0)
    count_above = count_below[-1] - count_below
    sum_above = sum_below[-1] - sum_below
    variance = count_below * count_above * (sum_below / count_below - sum_above / count_above) ** 2
    return int(variance.nan_to_num().argmax())


def largest_area(mask: Tensor) -> list[tuple[int, int]]:
    """Return the rows and columns of a mask's largest connected area."""
    unvisited = {(row, column) for row, column in mask.nonzero().tolist()}
    largest: list[tuple[int, int]] = []
    while unvisited:
        area = [min(unvisited)]
        unvisited.remove(area[0])
        for row, column in area:  # which grows as neighbours are found
            neighbours = unvisited.intersection(product(range(row - 1, row + 2), range(column - 1, column + 2)))
            unvisited -= neighbours
            area.extend(neighbours)
        largest = max(largest, area, key=len)
    return largest


def patches_in(box: Box, patches: Tensor) -> Tensor:
    """Return the patches that a box touches."""
    side = math.isqrt(len(patches))
    left, top, right, bottom = (edge * side for edge in box)
    grid = patches.view(side, side, -1)
    return grid[math.floor(top) : math.ceil(bottom), math.floor(left) : math.ceil(right)].flatten(end_dim=1)


def crop_around(image: Image.Image, box: Box) -> Image.Image:
    """Crop a picture to a box, which is first widened if it would hold little but blur."""

    def widen(start: float, end: float, pixels: int) -> tuple[int, int]:
        length = max(end - start, MIN_CROP_SIDE)
        start = min(max((start + end - length) / 2, 0), 1 - length)
        return int(start * pixels), math.ceil((start + length) * pixels)

    left, right = widen(box[0], box[2], image.width)
    top, bottom = widen(box[1], box[3], image.height)
    crop = image.crop((left, top, right, bottom))
    crop.thumbnail((REDUCED_SIDE, REDUCED_SIDE), Image.Resampling.LANCZOS)
    return through_jpeg(crop, quality=85)


def read_picture(file: Path) -> Image.Image:
    """Read a picture as the training pictures were read: a small one as it is, and any other reduced."""
    with Image.open(file, formats=FORMATS) as image:
        is_small = file.stat().st_size <= MAX_UNREDUCED_BYTES and max(image.size) <= MAX_UNREDUCED_SIDE
        if is_small and image.format in ("JPEG", "PNG", "WEBP"):
            return upright_rgb(image)
        image.draft(None, (REDUCED_SIDE, REDUCED_SIDE))  # a large JPEG then decodes faster
        return reduced(image)


def reduced(image: Image.Image) -> Image.Image:
    """Return the small JPEG that visdis would store of a picture."""
    image = upright_rgb(image)
    image.thumbnail((REDUCED_SIDE, REDUCED_SIDE), Image.Resampling.LANCZOS)
    return through_jpeg(image, quality=90)


def through_jpeg(image: Image.Image, quality: int) -> Image.Image:
    """Compress a picture as visdis does when it stores one, so that both give the same scores."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return Image.open(buffer)


def upright_rgb(image: Image.Image) -> Image.Image:
    """Return a picture upright and in sRGB, with transparency on white."""
    image.load()
    with suppress(Exception):  # damaged metadata does not spoil the pixels
        ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = eight_bit(image)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    if profile and image.mode in ("RGB", "CMYK"):
        with suppress(ImageCms.PyCMSError):  # as viewers do with a damaged profile
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")


def eight_bit(image: Image.Image) -> Image.Image:
    """Scale a grey picture of 16 or 32 bits, which Pillow's own conversion would clip to white."""
    values = image.convert("F")
    peak = torch.frombuffer(bytearray(values.tobytes()), dtype=torch.float32).nan_to_num().max().item()
    # A 32-bit file does not state its range, so take the first usual one that holds it.
    ranges = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535)
    white = next((top for top in ranges if peak <= top), peak)
    return values.point(lambda value: value * (255 / white) + 0.5).convert("L")


def main() -> int:
    parser = argparse.ArgumentParser(description="Print each picture's sense and score, as a JSON list.")
    parser.add_argument("pictures", metavar="PICTURE", nargs="+", help="a picture file")
    parser.add_argument("--threshold", metavar="P", type=float, help="the least probability that gives a sense")
    args = parser.parse_args()
    # Or else transformers reports every weight of SigLIP's text side as unused.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        classifier = Classifier(threshold=args.threshold)
    except (OSError, ValueError) as error:
        parser.error(f"The classifier cannot be loaded. {error}")

    rows = []
    for file in args.pictures:
        try:
            rows.append({"file": file, **classifier.classify(file)})
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:  # as Pillow raises them
            print(f"Skipped {file}: {error}", file=sys.stderr)
            rows.append({"file": file, "sense": None, "score": None, "skipped": str(error)})
    print(json.dumps(rows, indent=2))
    return 1 if all("skipped" in row for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
