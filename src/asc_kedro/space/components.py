"""Finding the first principal components."""

import torch
from torch import Tensor

ITERATIONS, MOST_SPARE = 4, 34


def eigen(products: Tensor) -> tuple[Tensor, Tensor]:
    """Give a covariance's eigenvalues, in ascending order and none below 0, and its eigenvectors.

    In 32 bits the solver may fail to converge where many tiles are alike.
    """
    values, vectors = torch.linalg.eigh(products.double())
    return values.clamp(min=0).to(products.dtype), vectors.to(products.dtype)


def widest(tiles: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Find the singular values and directions of the `count` first principal components, narrowest first.

    This is subspace iteration, since finding all components costs the cube of the width.
    Shapes: tiles (tiles, width), centred; values (count,); directions (width, count).
    """
    width, seeded = tiles.shape[1], torch.Generator().manual_seed(0)
    followed = min(width, count + min(2 * count, MOST_SPARE))
    basis = torch.randn(width, followed, generator=seeded).to(tiles.device)
    for _ in range(ITERATIONS):
        basis = torch.linalg.qr(((tiles @ basis).T @ tiles).T).Q
    projected = tiles @ basis
    variances, turn = eigen(projected.T @ projected)
    return variances[-count:].clamp(min=1e-12).sqrt(), basis @ turn[:, -count:]
