"""What a saved model says of itself."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import field_validator

from asc_kedro.cohort.covariates import Coding, Covariates
from asc_kedro.cohort.records import Task
from asc_kedro.cohort.settings import Columns
from asc_kedro.model.blend import Blend
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.records import Record
from asc_kedro.slides.settings import TileSettings

BLEND, CARD, REFERENCE, ENCODER = "blend.json", "model.json", "reference.safetensors", "encoder"
ENCODERS = "encoders"


class Part(Record):
    """One predictor, in `folder` within the model's."""

    method: str
    kind: str
    folder: str
    phrase: str = ""
    """What the method is, in plain words."""
    projection: str | None = None
    """The folder of the projection that a bag goes through first."""
    context: float = 0
    """Its neighbours' share of a tile's score."""

    @classmethod
    def of(
        cls, method: str, kind: str, seed: int, projection: str | None, context: float
    ) -> "Part":
        return cls(
            method=method,
            kind=kind,
            folder=f"parts/{method}-{seed}",
            projection=projection,
            context=context,
        )

    @field_validator("kind")
    @classmethod
    def _migrate(cls, kind: str) -> str:
        """Format 1 calls INC's parts `retrieval`."""
        return "inc" if kind == "retrieval" else kind


class Half(Record):
    """What the final model is compared with: `clinical` and `slides`, or one of several encoders."""

    blend: Blend
    thresholds: tuple[float, ...]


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
    halves: dict[str, Half] = {}  # noqa: RUF012
    parts: tuple[Part, ...]
    encoders: tuple[str, ...] = ()
    """If there are several, their whole models take the place of parts, each in ENCODERS/name."""
    seen: tuple[str, ...]
    """The content hashes of the slides that it was fitted or calibrated on."""
    patients: tuple[int, ...] = ()
    """A number for the patient of each slide in its reference, if its study knew them."""
    columns: Columns = Columns()
    """The headers that its study named. A table of new slides is read by them too."""
    checksums: dict[str, str]

    @property
    def codings(self) -> tuple[Coding, ...]:
        """Of the covariates that a new slide needs."""
        return self.blend.clinical.codings if self.blend.clinical else ()

    def score(self, logits: Mapping[str, Sequence[Floats]], covariates: Covariates) -> Floats:
        """Give one slide's scores by the final model and then by its halves: (models, outputs)."""
        blends = [self.blend, *(half.blend for half in self.halves.values())]
        return self.task.scores(np.vstack([b(logits, [covariates]) for b in blends])[:, None])
