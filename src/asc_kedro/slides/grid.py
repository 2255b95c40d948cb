"""The grid of tiles of one physical size on a slide."""

from asc_kedro.runtime.records import Record
from asc_kedro.slides.settings import Mpp


class Grid(Record):
    """Where tiles lie, in level-0 pixels.

    `origin` and `extent` are the scanned area's, within the `whole` slide. `span` is a tile's side.
    """

    whole: tuple[int, int]
    origin: tuple[int, int]
    extent: tuple[int, int]
    span: int
    size: int
    mpp: Mpp

    @property
    def columns(self) -> int:
        return -(-self.extent[0] // self.span)

    @property
    def rows(self) -> int:
        return -(-self.extent[1] // self.span)
