"""The grid of tiles of one physical size on a slide."""

from asc_kedro.runtime.records import Record
from asc_kedro.slides.settings import Mpp


class Grid(Record):
    """Where tiles lie. `origin`, `extent` and `span`, a tile's side, are in level-0 pixels."""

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
