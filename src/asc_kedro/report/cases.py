"""The slides that a page lists, and those that it draws: the mistakes, and a few others."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path

from asc_kedro.report.heatmaps import Heatmap
from asc_kedro.report.listing import Listed
from asc_kedro.report.pictures import encoded
from asc_kedro.report.views import View
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job

MOST_SHOWN, RIGHT_SHOWN, SIDE, TOP_TILES = 50, 4, 560, 4
TISSUE, HEATMAP = "tissue.jpg", "heatmap.jpg"


@dataclass(frozen=True)
class Case:
    """Pictures are JPEG. Of features alone there is only a heatmap."""

    slide: Listed
    output: str
    tissue: bytes | None
    heatmap: bytes
    top_tiles: list[bytes]


@dataclass(frozen=True)
class Cases:
    """`mistakes` and `unlabelled` are drawn up to MOST_SHOWN: the worst, and those most in doubt."""

    slides: list[Listed]
    judged: int
    """How many of the slides have a label that tells whether they are right."""
    wrong: int
    mistakes: list[Case]
    right: list[Case]
    unlabelled: list[Case]


def cases(view: View, slides: list[Listed], runtime: Runtime) -> Cases:
    """A slide that the model has seen proves nothing, so it is drawn among the unlabelled."""
    judged = [slide for slide in slides if slide.error is not None and not slide.seen]
    judged.sort(key=lambda slide: slide.error or 0)
    wrong = [slide for slide in reversed(judged) if slide.is_mistake]
    right = [slide for slide in judged if not slide.is_mistake]
    unlabelled = [slide for slide in slides if slide.call and (slide.seen or not slide.label)]
    unlabelled.sort(key=lambda slide: (not slide.unfamiliar, slide.margin or 0))
    draw = partial(_cases, view, runtime)
    return Cases(
        slides=slides,
        judged=len(judged),
        wrong=len(wrong),
        mistakes=draw(wrong, MOST_SHOWN),
        right=draw(_in_turn(right, lambda slide: slide.call), RIGHT_SHOWN),
        unlabelled=draw(unlabelled, MOST_SHOWN),
    )


def _in_turn(slides: Sequence[Listed], key: Callable[[Listed], str]) -> list[Listed]:
    """Take the first slide of each key, then the second of each, and so on."""
    groups: dict[str, list[Listed]] = {}
    for slide in slides:
        groups.setdefault(key(slide), []).append(slide)
    return [slide for turn in zip_longest(*groups.values()) for slide in turn if slide]


def _cases(view: View, runtime: Runtime, slides: Iterable[Listed], most: int) -> list[Case]:
    shown = list(islice(filter(view.has_heatmap, slides), most))
    jobs = [
        Job("cases", 1, {"layers": s.layers, "output": s.output}, partial(_draw, view, s))
        for s in shown
    ]
    entries = runtime.here.fetch_all(jobs, "Drawing cases") if jobs else []
    return [
        Case(
            slide=slide,
            output=view.listing.outputs[slide.output],
            tissue=(entry.folder / TISSUE).read_bytes() if slide.grid else None,
            heatmap=(entry.folder / HEATMAP).read_bytes(),
            top_tiles=[path.read_bytes() for path in sorted(entry.folder.glob("top*.jpg"))],
        )
        for slide, entry in zip(shown, entries, strict=True)
    ]


def _draw(view: View, slide: Listed, folder: Path) -> None:
    heatmap = Heatmap(slide, layers := view.layers(slide))
    tissue, tiles = heatmap.tissue(SIDE), heatmap.top_tiles(TOP_TILES)
    tinted = heatmap.tint(tissue.in_grey())
    tinted.number_tiles(heatmap.top_corners(len(tiles)), layers.span.item())
    for name, canvas in {TISSUE: tissue, HEATMAP: tinted}.items():
        canvas.outline(layers.rings(), "black")
        (folder / name).write_bytes(encoded(canvas.image))
    for number, tile in enumerate(tiles):
        (folder / f"top{number}.jpg").write_bytes(encoded(tile))
