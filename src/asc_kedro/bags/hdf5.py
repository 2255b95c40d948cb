"""The bag file: HDF5 in the layout of CLAM's and TRIDENT's feature files, with views added."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.runtime.records import FORMAT, check_format
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.grid import Grid

FORMAT_KEY = "asc_kedro_format"
CHUNK_ROWS = 64


def to_halves(features: Floats) -> Floats:
    """Round features to the 16 bits that a bag holds."""
    with np.errstate(over="ignore"):
        halves = features.astype(np.float16, copy=False)
    # Infinity and NaN have the highest bit patterns of each sign, which are far quicker to compare.
    if halves.view(np.int16).max() >= 0x7C00 or halves.view(np.uint16).max() >= 0xFC00:
        cause = "overflow 16 bits" if np.isfinite(features).all() else "are NaN or infinite"
        raise SlideError(f"some of its features {cause}")
    return halves


class BagWriter:
    """Appends batches of tiles, so that a bag of any size is written in bounded memory."""

    def __init__(self, file: h5py.File, operations: Sequence[str], total: int | None) -> None:
        self._file, self._total = file, total
        self._names = ["features", *(f"views/{operation}" for operation in operations)]
        self.count = 0

    def append(self, views: Floats, coords: Integers | None) -> None:
        """Shapes: views (1 + operations, tiles, width), the original first; coords (tiles, 2)."""
        for name, rows in zip(self._names, to_halves(views), strict=True):
            self._extend(name, rows)
        if coords is not None:
            self._extend("coords", coords.astype(np.int64))
        self.count += views.shape[1]

    def describe(self, grid: Grid | None, **facts: str) -> None:
        """Record TRIDENT's attributes of the coordinates, and how the features were made."""
        self._file.attrs.update({FORMAT_KEY: FORMAT, **facts})
        if grid:
            magnification = 10 / grid.mpp
            self._file["coords"].attrs.update(
                patch_size=grid.size,
                patch_size_level0=grid.span,
                level0_magnification=round(magnification),
                target_magnification=round(magnification * grid.size / grid.span),
                level0_width=grid.origin[0] + grid.extent[0],
                level0_height=grid.origin[1] + grid.extent[1],
            )

    def _extend(self, name: str, rows: Any) -> None:
        width, end = rows.shape[1], self.count + len(rows)
        if name not in self._file:
            growing = (
                {} if self._total else {"maxshape": (None, width), "chunks": (CHUNK_ROWS, width)}
            )
            self._file.create_dataset(name, (self._total or 0, width), rows.dtype, **growing)
        dataset = self._file[name]
        if not self._total:
            dataset.resize(end, axis=0)
        dataset[self.count : end] = rows


def new_file(path: Path) -> h5py.File:
    """Make a file without locks or buffers. h5py cannot raise the error of a buffer that meets a full disk."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_file_locking(False, False)
    access.set_sieve_buf_size(0)
    access.set_cache(0, 0, 0, 0)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST)
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_obj_track_times(False)
    return h5py.File(h5py.h5f.create(os.fsencode(path), h5py.h5f.ACC_TRUNC, creation, access))


@contextmanager
def write_bag(
    path: Path, operations: Sequence[str], total: int | None = None
) -> Iterator[BagWriter]:
    """With the `total` of tiles known, each dataset lies in one piece, which is quicker."""
    with new_file(path) as file:
        yield BagWriter(file, operations, total)


def read_datasets(path: Path, names: Sequence[str], rows: slice | None = None) -> Mapping[str, Any]:
    """Read those of the named datasets that the bag has."""
    # Stored bags never change, and HDF5's locks fail on many network file systems.
    with h5py.File(path, "r", locking=False, rdcc_nbytes=0) as file:
        check_format(int(file.attrs[FORMAT_KEY]), path)
        return {name: file[name][rows or ()] for name in names if name in file}
