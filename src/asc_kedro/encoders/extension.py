"""Adding our views to another tool's features, where our encoder is the one that made them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from asc_kedro.bags.records import Bag
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.runtime.errors import UserError
from asc_kedro.slides.reader import TileReader
from asc_kedro.slides.records import TiledSlide

AGREEMENT = 0.99
SAMPLE = 8


def check_agreement(
    embedder: Embedder, slides: Sequence[tuple[str, TiledSlide, Bag]], folder: Path
) -> None:
    """Embed a few tiles of each slide ourselves, and refuse features that they do not match."""
    for name, slide, bag in slides:
        picked = np.unique(np.linspace(0, bag.summary.count - 1, SAMPLE).astype(int))
        pixels, readable = TileReader(slide).read(picked)
        ours = embedder.embed(pixels, [(None, 0)])[0].cpu()
        theirs = torch.from_numpy(bag.features()[picked[readable]]).float()
        if ours.shape != theirs.shape:
            raise _mismatch(
                name, embedder, f"theirs are {theirs.shape[1]} wide and ours {ours.shape[1]}"
            )
        if (cosine := float(torch.cosine_similarity(ours, theirs).mean())) < AGREEMENT:
            raise _mismatch(
                name, embedder, f"the cosine is {cosine:.3f}, and {AGREEMENT} is needed"
            )
        if not 0.9 < (ratio := float(theirs.norm() / ours.norm())) < 1.1:
            raise _mismatch(
                name, embedder, f"theirs are {ratio:.2g} times as long, so they were rescaled"
            )


def _mismatch(slide: str, embedder: Embedder, how: str) -> UserError:
    return UserError(
        f"The features given for {slide} are not what {embedder.encoder.model} makes of its tiles: {how}.\n"
        "Set backbone.model, and if need be its pooling, layer, input_size, crops, interpolation or "
        "normalisation, to what made them. Or use them without the search: augment.operations=[]. "
        "Or remove the features column, to embed afresh."
    )
