"""Small slides in each format, and what tiling makes of them."""

import struct

import cv2
import imagecodecs
import numpy as np
import tifffile
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from asc_kedro.cohort.synthetic import GLASS, write_slide
from asc_kedro.slides.reader import TileReader
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.stage import tile_slides
from tests.support import tissue

SETTINGS = TileSettings(size=128, mpp=0.5)
BLOCK = {(x, y) for x in (1, 2, 3) for y in (1, 2, 3)}
TISSUE = tissue(384)


def scene(patch=TISSUE, glass=GLASS):
    """Glass of 8 x 8 tiles, with a patch on the tiles of BLOCK."""
    pixels = np.full((1024, 1024, 3), glass, np.uint8)
    pixels[128:512, 128:512] = patch
    return pixels


def tile(path, runtime, mpp=None, settings=SETTINGS):
    tiles = tile_slides([Source(slide_id="s", path=path, mpp=mpp)], settings, runtime)
    return tiles.slides.get("s") or tiles.failures["s"]


def cells(slide):
    return set(map(tuple, (slide.coords() // slide.tiling.grid.span).tolist()))


def found(pixels, runtime, settings=SETTINGS):
    write_slide(path := runtime.store.with_name("slide.tif"), pixels, mpp=0.5)
    return tile(path, runtime, settings=settings)


def pixels_of(slide):
    return TileReader(slide).read(np.arange(slide.tiling.count))[0]


def cut(pixels, corners, side=128):
    return np.stack([pixels[y : y + side, x : x + side] for x, y in corners])


def levels_of(pixels, steps=(1, 2, 4), extra=0):
    """Make a pyramid whose finest level has `extra` more rows and columns of glass."""
    levels = [
        cv2.resize(pixels, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        for step in steps
    ]
    return [np.pad(levels[0], ((0, extra), (0, extra), (0, 0)), "edge"), *levels[1:]]


def write_levels(path, levels, **options):
    with tifffile.TiffWriter(path) as tiff:
        for number, level in enumerate(levels):
            tiff.write(
                level, tile=(128, 128), subfiletype=int(number > 0), metadata=None, **options
            )
    return path


def write_aperio(path, levels, compression):
    """Write JPEG 2000 as Aperio does: bare codestreams, of YCbCr under compression 33003."""
    with tifffile.TiffWriter(path) as tiff:
        for level in levels:
            if compression == 33003:
                level = cv2.cvtColor(level, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]]
            tiff.write(
                (imagecodecs.jpeg2k_encode(part, codecformat="j2k") for part in frames_of(level)),
                shape=level.shape,
                dtype="uint8",
                tile=(128, 128),
                compression=compression,
                photometric="rgb",
                description="Aperio Image Library|MPP = 0.5",
                metadata=None,
            )
    return path


def corners_of(level):
    return [(x, y) for y in range(0, len(level), 128) for x in range(0, level.shape[1], 128)]


def frames_of(level):
    return cut(np.pad(level, ((0, 127), (0, 127), (0, 0)), "edge"), corners_of(level))


def placed(x, y):
    frame, position = Dataset(), Dataset()
    position.ColumnPositionInTotalImagePixelMatrix = x + 1
    position.RowPositionInTotalImagePixelMatrix = y + 1
    frame.PlanePositionSlideSequence = [position]
    return frame


def write_dicom(paths, levels, syntax=uid.JPEGBaseline8Bit, sparse=False):
    """Write one series, a level to a file, and return its UID."""
    series = uid.generate_uid(entropy_srcs=list(map(str, paths)))
    for path, level in zip(paths, levels, strict=True):
        frames, measures, shared = frames_of(level), Dataset(), Dataset()
        measures.PixelSpacing = [0.0005 * round(len(levels[0]) / len(level))] * 2
        shared.PixelMeasuresSequence = [measures]
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = syntax
        image.update(
            {
                "SOPClassUID": uid.VLWholeSlideMicroscopyImageStorage,
                "SOPInstanceUID": uid.generate_uid(entropy_srcs=[str(path)]),
                "SeriesInstanceUID": series,
                "ImageType": ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
                "DimensionOrganizationType": "TILED_SPARSE" if sparse else "TILED_FULL",
                "PhotometricInterpretation": "RGB",
                "NumberOfFrames": len(frames),
                "TotalPixelMatrixRows": len(level),
                "TotalPixelMatrixColumns": level.shape[1],
                "SharedFunctionalGroupsSequence": [shared],
                **{"Rows": 128, "Columns": 128, "SamplesPerPixel": 3, "PlanarConfiguration": 0},
                **{"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7, "PixelRepresentation": 0},
            }
        )
        if sparse:
            image.PerFrameFunctionalGroupsSequence = [placed(*at) for at in corners_of(level)]
        if syntax == uid.JPEGBaseline8Bit:
            image.PhotometricInterpretation = "YBR_FULL_422"
            image.PixelData = encapsulate([imagecodecs.jpeg8_encode(frame) for frame in frames])
        elif syntax == uid.JPEG2000Lossless:
            encoded = [imagecodecs.jpeg2k_encode(frame, codecformat="j2k") for frame in frames]
            image.PixelData = encapsulate(encoded)
        else:
            image.PixelData = frames.tobytes()
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save_as(path, enforce_file_format=True)
    return series


def write_ndpi(path, pixels, mpps, offsets):
    """Write Hamamatsu's TIFF, with its 64-bit offsets. `offsets` are from the glass's centre, in nm."""
    jpeg = imagecodecs.jpeg8_encode(pixels, subsampling="444")
    short, long, ratio, signed, real = 3, 4, 5, 9, 11
    tags = [
        *((256, long, pixels.shape[1]), (257, long, len(pixels)), (258, short, 8)),
        *((259, short, 7), (262, short, 6), (273, long, 28), (277, short, 3)),
        *((278, long, len(pixels)), (279, long, len(jpeg)), (282, ratio, 12), (283, ratio, 20)),
        *((296, short, 3), (65420, long, 1), (65421, real, int(np.float32(20).view("i4")))),
        *((65422, signed, offsets[0]), (65423, signed, offsets[1]), (65424, signed, 0)),
    ]
    resolutions = [number for mpp in mpps for number in (round(1e4 / mpp), 1)]
    head = struct.pack("<2sHQ4I", b"II", 42, 28 + len(jpeg), *resolutions)
    entries = b"".join(struct.pack("<HHIi", tag, kind, 1, value) for tag, kind, value in tags)
    path.write_bytes(
        head + jpeg + struct.pack("<H", len(tags)) + entries + bytes(8 + 4 * len(tags))
    )
    return path
