"""What tiling leaves behind: for each slide, where its tiles are."""

from pathlib import Path

from asc_kedro.runtime.arrays import Floats, Integers, read_arrays
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.settings import Mpp

SUMMARY = "tiles.json"
COORDS = "coords.safetensors"
THUMBNAIL = "thumbnail.jpg"
IMPORT = "import.json"
MAX_TILES = 1_000_000


class Source(Record):
    """A slide's pixels (a file or a folder of tile images), its features from another tool, or both."""

    slide_id: str
    path: Path | None = None
    features: Path | None = None
    mpp: Mpp | None = None
    """Overrides the file's."""
    prefix: str = ""
    """In a folder that several slides share, how this one's images begin."""
    cut: int = 1
    """A folder's images are each cut in so many parts along a side."""

    @property
    def file(self) -> Path:
        """The path by which messages name the slide."""
        path = self.path or self.features
        assert path
        return path


class Tiling(Record):
    grid: Grid
    count: int
    corrupt: int
    painted: bool = False
    """Tiles are read as OpenSlide paints them, blur and all, to match another tool's features."""


class TiledSlide(Record):
    """A slide's source, the hash of its content, and its stored tiling. It holds no label."""

    source: Source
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
        """Level-0 top-left (x, y) of each tile."""
        return read_arrays(self.entry.folder / COORDS)["coords"]


class Import(Record):
    """What a feature file says of itself. `span`, a tile's side, is in level-0 pixels or microns."""

    count: int
    width: int
    encoder: str | None
    tiling: str | None
    span: float | None
    microns: bool
    painted: bool = False
    """The tool read its tiles with OpenSlide's `read_region`, from the nearest level."""
    assumed: bool = False
    """The file does not record `span`, which is tiles.stamp_microns."""


class Imported(Record):
    """Another tool's features, stored as a bag."""

    content: str
    entry: Entry
    facts: Import

    def coords(self) -> Floats | None:
        """The tool's own coordinates, in the unit of `facts.span`."""
        path = self.entry.folder / COORDS
        return read_arrays(path)["coords"] if path.exists() else None


class Tiles(Record):
    """The cohort's tiled slides and imported features, and the reason for each slide that failed."""

    slides: dict[str, TiledSlide] = {}  # noqa: RUF012
    imported: dict[str, Imported] = {}  # noqa: RUF012
    failures: dict[str, str] = {}  # noqa: RUF012
    columns: dict[str, "Tiles"] = {}  # noqa: RUF012
    """By encoder, where the table has features of several. The fields above are the first's."""

    def __contains__(self, slide: str) -> bool:
        return slide in self.slides or slide in self.imported

    def content(self, slide: str) -> str:
        return (self.slides.get(slide) or self.imported[slide]).content

    def contents(self, slide: str) -> set[str]:
        """The hashes of the slide's pixels and of its features, as far as it has them."""
        return {own[slide].content for own in (self.slides, self.imported) if slide in own}

    def count(self, slide: str) -> int:
        return (
            self.slides[slide].tiling if slide in self.slides else self.imported[slide].facts
        ).count

    def grid(self, slide: str) -> Grid | None:
        return self.slides[slide].tiling.grid if slide in self.slides else None
