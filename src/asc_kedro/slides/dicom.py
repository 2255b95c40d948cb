"""DICOM slides: the files of one series, and the frames that they store."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import imagecodecs
import numpy as np

from asc_kedro.runtime.arrays import Pixels
from asc_kedro.slides.formats import SlideError, is_dicom
from asc_kedro.slides.stored import Segments, StoredTiles, jpeg_decoder

RAW, JPEG = "1.2.840.10008.1.2.1", "1.2.840.10008.1.2.4.50"
ITEM = (0xFFFE, 0xE000)
SIZE = ("TotalPixelMatrixColumns", "TotalPixelMatrixRows")


class Header(NamedTuple):
    series: str
    size: tuple[int, int]
    """(0, 0) for a picture of the label or of the whole glass."""
    layout: str | None


def group_series(files: Iterable[Path]) -> dict[str, list[Path]]:
    """Group whole-slide images by Series Instance UID, each series' finest level first."""
    headers = {file: header for file in sorted(files) if (header := _header(file))}
    series = defaultdict(list)
    for file in sorted(headers, key=lambda file: -headers[file].size[0]):
        series[headers[file].series].append(file)
    return {uid: files for uid, files in series.items() if any(headers[files[0]].size)}


def series_of(path: Path) -> list[Path]:
    """List the files of this one's series that lie beside it, which are those that OpenSlide reads."""
    if not (header := _header(path)):
        raise SlideError("the file is truncated, or is DICOM but not a whole-slide image")
    return group_series(filter(is_dicom, path.parent.iterdir())).get(header.series, [path])


def dicom_tiles(path: Path, size: tuple[int, int]) -> Iterator[StoredTiles]:
    """Yield the level of this size, if one file holds all its frames in order."""
    import pydicom

    for level in series_of(path):
        if (header := _header(level)) and header.size == size and header.layout != "TILED_SPARSE":
            with level.open("rb") as file:
                facts = pydicom.dcmread(file, stop_before_pixels=True)
                if header.layout != "TILED_FULL" and "PerFrameFunctionalGroupsSequence" in facts:
                    continue
                offsets, lengths = _frames(file, facts)
            if len(offsets) == facts.NumberOfFrames and "ConcatenationUID" not in facts:
                segments = Segments(level, offsets, lengths)
                decode = partial(segments.decoded, _decoder(facts))
                yield StoredTiles(size, (facts.Columns, facts.Rows), decode, lengths)


def _frames(file: BinaryIO, facts: Any) -> tuple[list[int], list[int]]:
    """Find where each frame lies. The file's position is the start of the pixel data element."""
    start = file.seek(12, 1)
    if facts.file_meta.TransferSyntaxUID == RAW:
        count, length = int(facts.NumberOfFrames), 3 * facts.Rows * facts.Columns
        return [start + frame * length for frame in range(count)], [length] * count
    offsets, lengths = [], []
    while len(head := file.read(8)) == 8 and (item := struct.unpack("<HHI", head))[:2] == ITEM:
        offsets.append(file.tell())
        lengths.append(item[2])
        file.seek(item[2], 1)
    # The first item is a table of offsets.
    return offsets[1:], lengths[1:]


def _decoder(facts: Any) -> Callable[[bytes], Pixels]:
    syntax, shape = facts.file_meta.TransferSyntaxUID, (facts.Rows, facts.Columns, 3)
    if syntax == RAW:
        return lambda frame: np.frombuffer(frame, np.uint8).reshape(shape)
    if syntax == JPEG:
        return jpeg_decoder(is_rgb=facts.PhotometricInterpretation == "RGB")
    return imagecodecs.jpeg2k_decode


def _header(path: Path) -> Header | None:
    return _read_header(path, path.stat().st_ctime_ns) if path.is_file() else None


@lru_cache(100_000)
def _read_header(path: Path, changed: int) -> Header | None:
    """Remembered until the file has `changed`, since all slides in a folder ask about every file."""
    from pydicom.filereader import read_partial

    try:
        with path.open("rb") as file:
            # What follows the image's size can hold a record for each of 100,000 frames.
            facts = read_partial(file, lambda tag, *_: bool(tag > 0x00480007))
        size = int(facts[SIZE[0]].value), int(facts[SIZE[1]].value)
        series, layout = str(facts.SeriesInstanceUID), facts.get("DimensionOrganizationType")
        return Header(series, size if "VOLUME" in facts.ImageType else (0, 0), layout)
    except Exception:
        # pydicom raises nearly anything on a damaged file, and other kinds of image lack these tags.
        return None
