"""What tiling leaves behind: for each slide, where its tiles are."""

from pathlib import Path

from asc_kedro.runtime.arrays import Integers, read_arrays
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.settings import Mpp

SUMMARY, COORDS, THUMBNAIL = "tiles.json", "coords.safetensors", "thumbnail.jpg"


class Source(Record):
    """A slide to be tiled. `mpp` overrides the file's."""

    slide_id: str
    path: Path
    mpp: Mpp | None = None


class Tiling(Record):
    grid: Grid
    count: int
    corrupt: int


class TiledSlide(Record):
    """A slide's file, the hash of its content, and its stored tiling. It holds no label."""

    path: Path
    content: str
    tiling: Tiling
    entry: Entry

    @property
    def identity(self) -> tuple[str, str]:
        """What the tiles' pixels depend on."""
        return self.content, self.entry.digest

    @property
    def thumbnail(self) -> Path:
        """A picture of the grid's whole rows and columns."""
        return self.entry.folder / THUMBNAIL

    def coords(self) -> Integers:
        """Level-0 top-left (x, y) of each tile, row by row."""
        return read_arrays(self.entry.folder / COORDS)["coords"]


class Tiles(Record):
    """The cohort's tiled slides, and the reason for each slide that failed."""

    slides: dict[str, TiledSlide]
    failures: dict[str, str]
