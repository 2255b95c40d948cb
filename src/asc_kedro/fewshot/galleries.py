"""Drawing a gallery from a fold's slides."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from asc_kedro.fewshot.settings import GallerySettings
from asc_kedro.fewshot.weak import above_negatives, infer_positives
from asc_kedro.methods.tile_labels import annotated
from asc_kedro.runtime.arrays import Integers
from asc_kedro.runtime.errors import UserError
from asc_kedro.slides.annotations.labels import NEGATIVE, POSITIVE
from asc_kedro.space.fold_bags import FoldBags

DRAWN_SHARE, FEWEST, MOST = 0.8, 8, 32
SMALL_LESION = 0.25


class Draw(NamedTuple):
    """Which gallery: for what output, from what seed, and in how flat a space tile labels are inferred."""

    output: int
    seed: int
    flatten: int = 0


@dataclass(frozen=True)
class Selection:
    """A gallery's tiles, as rows of (slide's place among the slides given, tile's place in its bag)."""

    positives: Integers
    negatives: Integers

    @property
    def slides(self) -> list[int]:
        """The positive slides."""
        return sorted(set(self.positives[:, 0].tolist()))


def select(
    data: FoldBags, slides: tuple[str, ...], draw: Draw, settings: GallerySettings
) -> Selection:
    """Draw one output's gallery. INC and its baselines share it."""
    return data.remember((slides, draw, settings), partial(_select, data, slides, draw, settings))


def gather(data: FoldBags, slides: tuple[str, ...], rows: Integers) -> Tensor:
    """Collect the embeddings of rows that are sorted by slide."""
    places = np.unique(rows[:, 0]).tolist()
    return torch.cat(
        [data.features(slides[place])[rows[rows[:, 0] == place, 1]] for place in places]
    )


def draw_negative(data: FoldBags, slides: tuple[str, ...], draw: Draw, count: int) -> list[int]:
    places = np.flatnonzero(data.fold.targets_of(slides)[:, draw.output] == 0)
    return sorted(
        np.random.default_rng([draw.seed, draw.output, NEGATIVE])
        .permutation(places)[:count]
        .tolist()
    )


def _select(
    data: FoldBags, slides: tuple[str, ...], draw: Draw, settings: GallerySettings
) -> Selection:
    rng = np.random.default_rng([draw.seed, draw.output, POSITIVE])
    labels = annotated(data, slides, draw.output)
    positive = np.flatnonzero(data.fold.targets_of(slides)[:, draw.output]).tolist()
    # A range of lesion sizes asks for annotated slides. Else every positive slide can be drawn.
    unknown = [] if labels and settings.lesion_tiles else [p for p in positive if p not in labels]
    known = _eligible(labels, settings) if labels else []
    eligible = len(known + unknown)
    count = settings.slides or min(MOST, max(FEWEST, math.ceil(DRAWN_SHARE * eligible)))
    drawn = [*rng.permutation(known).tolist(), *rng.permutation(unknown).tolist()][:count]
    outlined, inferred = (sorted(set(drawn) & set(kind)) for kind in (known, unknown))
    wanted = count if settings.negative_slides is None else settings.negative_slides
    negative = draw_negative(data, slides, draw, wanted or (count if inferred else 0))
    chosen = [tiles.rows for tiles in data.chosen(slides)]
    lesions: dict[int, Integers] = {
        place: np.flatnonzero(labels[place] == POSITIVE) for place in outlined
    }
    normal = {place: chosen[place][labels[place][chosen[place]] == NEGATIVE] for place in outlined}
    normal |= {place: chosen[place] for place in negative}
    if inferred and (scorers := data.scorers(slides)) is not None:
        scores = {
            place: (data.features(slides[place])[chosen[place]].float() @ scorers[draw.output])
            for place in inferred + negative
        }
        found = above_negatives([scores[p] for p in inferred], [scores[p] for p in negative])
        lesions |= {p: chosen[p][mask] for p, mask in zip(inferred, found, strict=True)}
    elif inferred:

        def tiles_of(side: Mapping[int, Integers]) -> Tensor:
            return gather(data, slides, _sample(side, settings.max_tiles, rng))

        rows = _sample({place: chosen[place] for place in inferred}, settings.max_tiles, rng)
        by_slide = {place: rows[rows[:, 0] == place] for place in inferred}
        found = infer_positives(
            [gather(data, slides, tiles) for tiles in by_slide.values()],
            tiles_of(normal),
            [tiles_of(lesions)] if lesions else [],
            draw.flatten,
            data.device,
        )
        lesions |= {p: by_slide[p][mask, 1] for p, mask in zip(inferred, found, strict=True)}
    selection = Selection(*(_sample(side, settings.max_tiles, rng) for side in (lesions, normal)))
    if not len(selection.negatives):
        raise UserError(
            "INC's gallery has no negative tile: its slides are all lesion. Raise inc.negative_slides."
        )
    return selection


def _eligible(labels: dict[int, Integers], settings: GallerySettings) -> list[int]:
    sizes = {place: int((kinds == POSITIVE).sum()) for place, kinds in labels.items()}
    least, most = settings.lesion_tiles or (
        SMALL_LESION * np.median(list(sizes.values())),
        math.inf,
    )
    if eligible := [place for place, size in sizes.items() if least <= size <= most]:
        return eligible
    raise UserError(
        f"No training slide has {least:,} to {most:,} lesion tiles, as inc.lesion_tiles asks: they "
        f"have {min(sizes.values()):,} to {max(sizes.values()):,}. Widen it, or set it to null."
    )


def _sample(tiles: Mapping[int, Integers], limit: int, rng: np.random.Generator) -> Integers:
    """List (slide, tile) rows in order, thinning the fullest slides to stay within the limit."""
    kept = {}
    for done, place in enumerate(sorted(tiles, key=lambda place: len(tiles[place]))):
        kept[place] = np.sort(rng.permutation(tiles[place])[: max(1, limit // (len(tiles) - done))])
        limit -= len(kept[place])
    rows = [np.stack([np.full_like(kept[place], place), kept[place]], 1) for place in sorted(kept)]
    return np.concatenate(rows)
