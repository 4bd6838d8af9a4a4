"""The data types that every layer shares."""

from visdis.types.analysis import Index, QueryAnalysis
from visdis.types.classifier import Classifier, HeadOutput
from visdis.types.correction import Anchor, Correction, Edit
from visdis.types.definition import Definition
from visdis.types.limits import Limits
from visdis.types.picture import (
    Hit,
    Label,
    Labels,
    Page,
    Picture,
    Preview,
    Reading,
    Skipped,
    Snapshot,
    SourceNotes,
    picture_id,
    unique,
)
from visdis.types.query import Candidate, Query, QueryOutcome
from visdis.types.request import LONGEST_TEXT, Request, tidy
from visdis.types.result import Result, boxes_json, prediction_json
from visdis.types.sense import NONE_OF_THESE, Bag, Detection, Member, Prediction, Selection, Sense, Subcluster
from visdis.types.siglip import SiglipEmbeddings
