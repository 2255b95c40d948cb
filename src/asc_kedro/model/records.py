"""What a saved model says of itself."""

from asc_kedro.cohort.records import Task
from asc_kedro.cohort.settings import Columns
from asc_kedro.model.blend import Blend
from asc_kedro.runtime.records import Record
from asc_kedro.slides.settings import TileSettings

BLEND, CARD, REFERENCE, ENCODER = "blend.json", "model.json", "reference.safetensors", "encoder"


class Part(Record):
    """One fitted classifier, in `folder` within the model's."""

    method: str
    kind: str
    folder: str
    projection: str | None = None
    """The folder of the projection that a bag goes through first."""


class ModelCard(Record):
    study: str
    version: str
    synthetic: bool
    task: Task
    tiles: TileSettings
    feature_tiling: str | None
    """The tile size that its feature files record."""
    precision: str
    """Of the embeddings that it was fitted on."""
    encoder: str | None
    """The name of the encoder in the model's folder. A model fitted on features alone has none."""
    features: tuple[str, ...]
    """The encoder names that its feature files may record."""
    trained_encoder: bool
    blend: Blend
    thresholds: tuple[float, ...]
    parts: tuple[Part, ...]
    seen: tuple[str, ...]
    """The content hashes of the slides that it was fitted or calibrated on."""
    columns: Columns = Columns()
    """The headers that its study named. A table of new slides is read by them too."""
    checksums: dict[str, str]
