"""What the training slides' annotations say of their tiles."""

from functools import partial

import numpy as np

from asc_kedro.cohort.annotations import tile_labels
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.space.fold_bags import FoldBags, Slides


def annotated_slides(fold: Fold) -> Floats:
    """Count each output's positive training slides that have an annotation."""
    flags = np.array([slide in fold.annotations for slide in fold.train])
    return np.asarray(flags @ fold.targets_of(fold.train))


def annotated(data: FoldBags, slides: Slides, output: int) -> dict[int, Integers]:
    """Label the tiles of each positive slide whose annotation marks some, by the slide's place."""
    found = {
        place: data.remember(("labels", slide, output), partial(_labels, data, slide, output))
        for place, slide in enumerate(slides)
        if data.fold.targets[slide][output] and slide in data.fold.annotations
    }
    return {place: labels for place, labels in found.items() if labels is not None}


def _labels(data: FoldBags, slide: str, output: int) -> Integers | None:
    fold, bag = data.fold, data.bags[slide]
    annotation, target = fold.annotations[slide], fold.targets[slide]
    return tile_labels(annotation, bag.coords(), bag.summary.span, fold.task, target, output)
