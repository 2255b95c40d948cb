"""How well interpolating an encoder's embeddings stands in for augmenting its images."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from asc_kedro.augment.operations import apply, to_images, to_pixels
from asc_kedro.augment.settings import Operation
from asc_kedro.bags.interpolation import interpolate
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.encoders.records import MEASURES, PICTURES, Measures
from asc_kedro.encoders.sampling import TileSet
from asc_kedro.runtime.arrays import Floats, Pixels, write_arrays
from asc_kedro.runtime.progress import progress

MAGNITUDES = (0.25, 0.5, 0.75)
PATH_TILES, PATH_STEPS = 3, 9
SAMPLE_STEPS = 5


def embeddings_needed(tiles: int, operations: int) -> int:
    """Count the images that `measure` embeds."""
    return operations * (tiles * (len(MAGNITUDES) + 1) + PATH_TILES * PATH_STEPS)


def error(original: Tensor, strong: Tensor, between: Tensor) -> float:
    """Measure |e_m - ((1 - m) e_0 + m e_1)| over |e_1 - e_0|, as root mean squares.

    Shapes: original and strong (tiles, width); between (MAGNITUDES, tiles, width).
    """
    miss = between - interpolate(original, strong, original.new_tensor(MAGNITUDES))
    return float(_rms(miss) / _rms(strong - original).clamp(min=1e-12))


def displacement(original: Tensor, strong: Tensor) -> float:
    """Measure |e_1 - e_0| over the distance between two different tiles, as root mean squares."""
    return float(_rms(strong - original) / (2 * original.var(0).sum()).sqrt().clamp(min=1e-12))


def measure(embedder: Embedder, tiles: TileSet, count: int, folder: Path) -> None:
    """Write the encoder's measures, and what the report draws of it."""
    pixels = tiles.sample(count, np.random.default_rng(0))
    operations = embedder.encoder.augment.operations
    original = embedder.embed(pixels, [(None, 0)])[0]
    fullest = pixels[[np.quantile(pixels, 0.9, axis=(1, 2, 3)).argmin()]]
    errors, displacements = {}, {}
    paths, samples = [], []
    with progress("Operations", len(operations)) as advance:
        for operation in operations:
            *between, strong = embedder.embed(pixels, [(operation, m) for m in (*MAGNITUDES, 1)])
            errors[str(operation)] = error(original, strong, torch.stack(between))
            displacements[str(operation)] = displacement(original, strong)
            paths.append(_paths(embedder, pixels[:PATH_TILES], operation))
            images = to_images(fullest).expand(SAMPLE_STEPS, -1, -1, -1).contiguous()
            magnitudes = torch.linspace(0, 1, SAMPLE_STEPS)
            samples.append(
                to_pixels(apply(images, operation, magnitudes, embedder.encoder.augment))
            )
            advance(1)
    Measures(error=errors, displacement=displacements).write(folder / MEASURES)
    write_arrays(folder / PICTURES, {"paths": np.stack(paths), "samples": np.stack(samples)})


def _paths(embedder: Embedder, pixels: Pixels, operation: Operation) -> Floats:
    """Lay true and interpolated embeddings out by t-SNE: (2, PATH_STEPS, tiles, 2)."""
    from sklearn.manifold import TSNE

    magnitudes = torch.linspace(0, 1, PATH_STEPS)
    true = embedder.embed(pixels, [(operation, m) for m in magnitudes.tolist()]).cpu()
    points = torch.stack([true, interpolate(true[0], true[-1], magnitudes)])
    layout = TSNE(perplexity=PATH_STEPS, init="random", method="exact", random_state=0)
    return np.asarray(layout.fit_transform(points.flatten(0, 2).numpy())).reshape(
        *points.shape[:3], 2
    )


def _rms(differences: Tensor) -> Tensor:
    return differences.square().sum(-1).mean().sqrt()
