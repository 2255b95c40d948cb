"""Each fold's space, through the store. All methods share it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from asc_kedro.bags.records import Bag, Bags
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.runtime.workers.load import Load
from asc_kedro.space import projection, stain, views
from asc_kedro.space.fold_bags import FoldBags
from asc_kedro.space.learning import learn_space, learning_cost
from asc_kedro.space.settings import Reduction
from asc_kedro.space.space import LESIONS, Lesions, Space

REVISION = 5
NARROWED = "bags.h5"


@dataclass(frozen=True)
class StoredFold:
    """A fold's stored bags and space. It describes them for recipes, and opens them only when asked."""

    fold: Fold
    bags: dict[str, Bag]
    operations: tuple[str, ...]
    runtime: Runtime
    standardise: bool = True
    space: Entry | None = None

    @cached_property
    def data(self) -> FoldBags:
        device = self.runtime.hardware
        data = FoldBags(self.fold, self.bags, device, self.operations, self.standardise)
        if not self.space:
            return data
        space, narrowed = Space.load(self.space.folder, device.name), self.space.folder / NARROWED
        return replace(data, space=space, narrowed=narrowed if narrowed.exists() else None)

    @property
    def projection(self) -> Entry | None:
        is_projected = self.space and (self.space.folder / projection.FOLDER).exists()
        return self.space.within(projection.FOLDER) if self.space and is_projected else None

    @property
    def context(self) -> float:
        return Lesions.read(self.space.folder / LESIONS).context if self.space else 0

    @property
    def damps_stain(self) -> bool:
        return bool(self.space and (self.space.folder / stain.FILE).exists())

    def contents(self, slides: Sequence[str]) -> list[str]:
        return [self.bags[slide].entry.digest for slide in slides]

    def training_identity(self) -> list[object]:
        """Describe all that the fold lets fitting code see, but for views and annotations."""
        fold = self.fold
        sets = [fold.train, *(slides for pair in fold.pairs for slides in (pair.fit, pair.check))]
        labelled = [(self.contents(slides), [fold.targets[s] for s in slides]) for slides in sets]
        files = self.space.checksums() if self.space else {}
        learned = {name: files[name] for name in files.keys() - {NARROWED, views.FILE}}
        return [fold.task, labelled, learned]

    def views_identity(self) -> list[object]:
        """Describe the training slides' views, true and predicted."""
        samples = [self.bags[slide].sample for slide in self.fold.train]
        view_map = self.space and self.space.checksums().get(views.FILE)
        return [self.operations, [sample and sample.digest for sample in samples], view_map]

    def annotations_identity(self) -> list[object]:
        annotations = map(self.fold.annotations.get, self.fold.train)
        return [entry and entry.digest for entry in annotations]


def learn_spaces(
    folds: Sequence[Fold],
    bags: Bags,
    settings: Reduction,
    runtime: Runtime,
    standardise: bool = True,
) -> list[StoredFold]:
    """Learn each fold's space, unless it is stored. Replace a result to let its bags go from memory."""
    plain = [
        StoredFold(
            fold,
            {slide: bags[fold.name][slide] for slide in fold.slides},
            bags.operations,
            runtime,
            standardise,
        )
        for fold in folds
    ]
    load = Load.together([learning_cost(fold, bags.size(fold), settings) for fold in folds])
    jobs = [_job(stored, settings.reduction) for stored in plain]
    entries = runtime.under(load).fetch_all(jobs, "Preparing bags")
    return [replace(stored, space=entry) for stored, entry in zip(plain, entries, strict=True)]


def _job(stored: StoredFold, settings: Reduction) -> Job:
    inputs = {
        "training": stored.training_identity(),
        "views": stored.views_identity(),
        "slides": stored.contents(stored.fold.slides),
        "settings": [settings, stored.standardise],
    }
    return Job("spaces", REVISION, inputs, partial(_write, stored, settings))


def _write(stored: StoredFold, settings: Reduction, folder: Path) -> None:
    learn_space(replace(stored).data, settings, folder / NARROWED).space.save(folder)
