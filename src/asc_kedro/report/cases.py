"""The test slides that the report shows: those that the final model got most right, and most wrong."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from asc_kedro.evaluation.scored import Scored
from asc_kedro.report.findings import Findings
from asc_kedro.report.heatmaps import Heatmap
from asc_kedro.report.pictures import encoded
from asc_kedro.scoring.records import FINAL
from asc_kedro.slides.annotations.lesions import Lesions
from asc_kedro.stats.calibration import sigmoid

SHOWN, SIDE, TOP_TILES = 4, 480, 4


@dataclass(frozen=True)
class Case:
    slide: str
    label: str
    predicted: str
    figures: str
    heatmap: bytes
    top_tiles: bytes | None


class Call(NamedTuple):
    """One slide's call, and how far its score is from its label."""

    miss: float
    is_right: bool
    result: Scored
    place: int


def cases(findings: Findings, results: Sequence[Scored]) -> dict[str, list[Case]]:
    """Return the most confident right calls, of each class in turn, and the worst wrong ones."""
    calls: dict[str, Call] = {}
    finals = [result for result in results if (result.method, result.split) == (FINAL, "test")]
    for result in finals:
        misses = result.task.misses(result.scores, result.targets, result.thresholds)
        for place, row in enumerate(result.rows):
            if not np.isnan(misses[place]):
                calls.setdefault(
                    row.slide_id, Call(misses[place], misses[place] <= 0, result, place)
                )
    ranked, by_class = sorted(calls.values(), key=lambda call: call.miss), defaultdict(list)
    for call in (call for call in ranked if call.is_right):
        by_class[findings.cohort.task.group(call.result.rows[call.place].target or ())].append(call)
    in_turn = zip_longest(*(by_class[target] for target in sorted(by_class, reverse=True)))
    chosen = {
        "confident": [call for turn in in_turn for call in turn if call],
        "mistaken": [call for call in reversed(ranked) if not call.is_right],
    }
    return {
        kind: [case for call in own[:SHOWN] if (case := _case(findings, call.result, call.place))]
        for kind, own in chosen.items()
    }


def _case(findings: Findings, result: Scored, index: int) -> Case | None:
    row, task = result.rows[index], result.task
    (fit,) = (fit for fit in findings.fits.fits if (fit.method, fit.fold) == (FINAL, result.fold))
    (fold,) = (fold for fold in findings.folds.folds if fold.name == result.fold)
    bag = findings.bags[fold.name][row.slide_id]
    if not bag.summary.span:
        return None
    (logits,) = fit.tile_logits([fold.test.index(row.slide_id)])
    heatmap = Heatmap.of(
        findings.tiles.slides.get(row.slide_id),
        bag,
        sigmoid(logits),
        task.shown_output(result.scores[index], result.thresholds),
    )
    assert heatmap
    canvas, top = heatmap.canvas(SIDE), heatmap.top_tiles(TOP_TILES)
    if annotation := findings.annotations.slides.get(row.slide_id):
        canvas.outline_area(Lesions.at(annotation).area(), "black")
    return Case(
        slide=row.slide_id,
        label=task.name(row.target or ()),
        predicted=task.calls(result.scores[index : index + 1], result.thresholds)[0],
        figures=task.explain(result.scores[index], result.thresholds),
        heatmap=encoded(canvas.image),
        top_tiles=encoded(top) if top else None,
    )
