"""A saved model, loaded: it scores a slide's embeddings by the predictors that the study used."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from asc_kedro.augment.settings import OperationSettings
from asc_kedro.cohort.covariates import Covariates
from asc_kedro.encoders.records import Encoder
from asc_kedro.methods.predictor import Predictor
from asc_kedro.methods.registry import METHODS, method_class, source_digest
from asc_kedro.model.ensemble import Ensemble
from asc_kedro.model.novelty import Reference, mean_embedding
from asc_kedro.model.opening import read_card, store_copies
from asc_kedro.model.records import ENCODER, ENCODERS, REFERENCE, Part
from asc_kedro.model.shift import Batch
from asc_kedro.runtime.arrays import Floats, Integers, read_arrays, write_arrays
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.memory import halvings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.records import Import
from asc_kedro.space.projection import Projection
from asc_kedro.stats.calibration import sigmoid

LOADED_SIZE = 6
"""While it loads and scores, a part takes up to so many times the size of its files."""


@dataclass(frozen=True)
class Scores:
    """Shapes: slide (outputs,), calibrated; tiles (tiles, outputs), on the same scale.

    `parts` holds the uncalibrated score of each part on the model's card, (parts, outputs),
    and `halves` that of each of its halves. `mean` is the slide's mean embedding, (width,),
    and `logits` are the blend's without covariates, (outputs,).
    """

    slide: Floats
    tiles: Floats
    novelty: float
    parts: Floats
    halves: Floats
    mean: Floats
    logits: Floats

    def write(self, path: Path) -> None:
        write_arrays(path, {name: np.asarray(value) for name, value in vars(self).items()})

    @classmethod
    def read(cls, path: Path) -> "Scores":
        arrays = read_arrays(path)
        return cls(
            arrays["slide"],
            arrays["tiles"],
            arrays["novelty"].item(),
            arrays["parts"],
            arrays["halves"],
            arrays["mean"],
            arrays["logits"],
        )


class Model:
    """Works from a copy in the store, which workers can see, and no later study replaces.

    Its parts load at first use, so a model is cheap to send to workers.
    """

    def __init__(self, folder: Path, runtime: Runtime, trust_code: bool = False) -> None:
        self.folder, self.card, self._runtime = folder, read_card(folder), runtime
        if (needed := {part.kind for part in self.card.parts} - set(METHODS)) and not trust_code:
            raise UserError(
                f"The model in {folder} needs the class {', '.join(sorted(needed))}, and importing "
                "that runs its module's code. If you trust it, set predict.trust_code=true or, "
                "from Python, trust_code=True."
            )
        sources = {kind: source_digest(kind) for kind in needed}
        self.identity = digest([self.card, sources])
        self._copies = store_copies(folder, self.card, runtime.artifacts)
        self.branches = {
            name: Model(folder / ENCODERS / name, runtime, trust_code)
            for name in self.card.encoders
        }
        self._held: dict[Part, Predictor] = {}
        self._halvings = 0
        self.means = means = read_arrays(self._copies[""].folder / REFERENCE)["means"]
        self.known = Batch(means, self.card.patients)
        self._width, self._reference = means.shape[1], Reference(means)

    @property
    def encoder(self) -> Encoder | None:
        if not self.card.encoder:
            return None
        entry = self._copies[ENCODER]
        return Encoder(
            model=self.card.encoder, method="frozen", entry=entry, augment=OperationSettings()
        )

    def score(
        self, features: Floats, covariates: Covariates | None = None, coords: Integers | None = None
    ) -> Scores:
        """Score one slide from its embeddings, (tiles, width), and their positions, (tiles, 2)."""
        ensemble = Ensemble(
            self.card.parts, self._predictor, self._projections, self._runtime.hardware
        )
        logits, mean = ensemble(features, coords), mean_embedding(features)
        blended = self.card.score(logits.slide, covariates or {})
        return Scores(
            slide=blended[0],
            halves=blended[1:],
            tiles=sigmoid(self.card.blend(logits.tiles)),
            novelty=self._reference.novelty(mean),
            mean=mean,
            logits=self.card.blend(logits.slide),
            parts=np.array([self.card.task.scores(heads[None])[0] for heads in logits.heads]),
        )

    def check_features(self, features: Floats, recorded: Import) -> None:
        """Refuse features that another encoder made, or that are of tiles of another size."""
        card, encoder, cause = self.card, recorded.encoder, None
        if card.feature_tiling and recorded.tiling not in (None, card.feature_tiling):
            raise SlideError(
                f"its tiles are {recorded.tiling}, and the model's {card.feature_tiling}"
            )
        if features.shape[1] != self._width:
            cause = f"they are {features.shape[1]} wide, and the model's {self._width}"
        elif card.features and encoder not in card.features and (encoder or card.trained_encoder):
            cause = f"the file names {encoder or 'no encoder'}, and the model {' or '.join(card.features)}"
        elif not encoder or not card.features:
            foreign = self._reference.is_foreign(mean_embedding(features))
            cause = "they point another way than all that the model has seen" if foreign else None
        if cause:
            raise SlideError(f"its features come from another encoder: {cause}")

    @cached_property
    def _projections(self) -> dict[str, Projection]:
        names = {part.projection for part in self.card.parts if part.projection}
        device = self._runtime.hardware.name
        return {name: Projection.load(self._copies[name].folder, device) for name in names}

    def _predictor(self, part: Part) -> Predictor:
        """Keep a part loaded only if that leaves room for the next. Galleries can outgrow memory."""
        if self._halvings != halvings():
            self._held, self._halvings = {}, halvings()
        if part in self._held:
            return self._held[part]
        folder, device = self._copies[part.folder].folder, self._runtime.hardware
        predictor = method_class(part.kind).load(part.kind, folder, device)
        if device.free_memory() > LOADED_SIZE * sum(
            file.stat().st_size for file in folder.iterdir()
        ):
            self._held[part] = predictor
        return predictor
