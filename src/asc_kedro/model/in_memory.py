"""Fitting a final model with no store, by the methods and the blend that the pipelines use."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from asc_kedro import __version__
from asc_kedro.bags.arrays import ArrayBag
from asc_kedro.cohort.records import Fold
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.stage import inc_methods
from asc_kedro.methods.method import Fitted
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import mil_methods
from asc_kedro.model.blend import Blend, fit_blend
from asc_kedro.model.ensemble import Ensemble
from asc_kedro.model.novelty import mean_embedding
from asc_kedro.model.records import CARD, REFERENCE, ModelCard, Part
from asc_kedro.model.settings import FinalSettings
from asc_kedro.model.sites import numbered
from asc_kedro.model.stage import final_thresholds
from asc_kedro.runtime.arrays import Floats, write_arrays
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.digests import file_digest
from asc_kedro.runtime.files import Files
from asc_kedro.slides.settings import TileSettings
from asc_kedro.space.fold_bags import FoldBags
from asc_kedro.space.learning import learn_space
from asc_kedro.space.projection import Projection
from asc_kedro.tasks import Task


@dataclass(frozen=True)
class FittedModel:
    """`means` holds the mean embedding of each slide that it was fitted on, and `patients` numbers theirs."""

    task: Task
    ensemble: Ensemble
    blend: Blend
    thresholds: tuple[float, ...]
    means: Floats
    patients: tuple[int, ...]

    def scores(self, bags: list[ArrayBag]) -> Floats:
        """Give calibrated scores, (bags, outputs)."""
        logits = [self.blend(self.ensemble(bag.tiles, bag.corners).slide) for bag in bags]
        return self.task.scores(np.stack(logits)[:, None])

    def files(self) -> Files:
        """Give the files of a model's folder, as a study writes them."""
        with TemporaryDirectory() as scratch:
            root, ensemble = Path(scratch), self.ensemble
            saved = {part.folder: ensemble.predictor(part).save for part in ensemble.parts}
            saved |= {name: projection.save for name, projection in ensemble.projections.items()}
            for name, save in saved.items():
                (root / name).mkdir(parents=True)
                save(root / name)
            write_arrays(root / REFERENCE, {"means": self.means})
            paths = {p.relative_to(root).as_posix(): p for p in root.rglob("*") if p.is_file()}
            card = self._card({name: file_digest(path) for name, path in sorted(paths.items())})
            files: Files = {name: path.read_bytes() for name, path in paths.items()}
        return files | {CARD: card.dumps().encode()}

    def _card(self, checksums: dict[str, str]) -> ModelCard:
        return ModelCard(
            study="python",
            version=__version__,
            synthetic=False,
            task=self.task,
            tiles=TileSettings(),
            feature_tiling=None,
            precision=self.ensemble.device.precision,
            encoder=None,
            features=(),
            trained_encoder=False,
            blend=self.blend,
            thresholds=self.thresholds,
            parts=tuple(self.ensemble.parts),
            seen=(),
            patients=self.patients,
            checksums=checksums,
        )


def fit_model(
    fold: Fold,
    bags: Mapping[str, ArrayBag],
    mil: MilSettings,
    inc: IncSettings,
    final: FinalSettings,
    device: Device,
) -> FittedModel:
    """Fit the methods that are blended, and no others."""
    final.check(fold.task)
    methods = [m for m in (*mil_methods(mil), *inc_methods(inc)) if m.obstacle(fold) is None]
    shares = final.shares({method.name: method.share(fold) for method in methods})
    spaces, fitted, projections = {}, dict[Part, Fitted](), dict[str, Projection]()
    for method in (method for method in methods if method.name in shares):
        if (reduction := method.settings.reduction) not in spaces:
            data = FoldBags(fold, bags, device, standardise=mil.standardise)
            spaces[reduction] = learn_space(data, reduction)
        data, projection = spaces[reduction], None
        if data.space.projection and not method.pool:
            projection = f"projections/{list(spaces).index(reduction)}"
            projections[projection] = data.space.projection
        for seeds in method.seed_groups(data.size):
            parts = [
                Part.of(method.name, method.kind, seed, projection, data.space.context)
                for seed in seeds
            ]
            fitted |= zip(parts, method.fit(data, seeds), strict=True)
    checks = {
        name: [fit.check.mean(1) for part, fit in fitted.items() if part.method == name]
        for name in shares
    }
    blend = fit_blend(checks, shares, fold, keep_all=bool(final.methods))
    kept = {part: fit.predictor for part, fit in fitted.items() if part.method in blend.weights}
    return FittedModel(
        task=fold.task,
        ensemble=Ensemble(list(kept), kept.__getitem__, projections, device),
        blend=blend,
        thresholds=final_thresholds(blend(checks)[:, None], fold, final),
        means=np.stack([mean_embedding(bags[slide].tiles) for slide in fold.targets]),
        # Without groups, a slide stands for its patient.
        patients=numbered([p if (p := fold.patients[s]) != s else None for s in fold.targets]),
    )
