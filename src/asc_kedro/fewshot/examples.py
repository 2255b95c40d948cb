"""What INC retrieved for a few slides, as pictures for the report."""

from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Fold
from asc_kedro.fewshot.galleries import Draw, gather, select
from asc_kedro.fewshot.neighbours import Index
from asc_kedro.fewshot.predictor import RetrievalPredictor, anchored
from asc_kedro.fewshot.records import EXAMPLE_TILES, EXAMPLES, Example, Examples, Neighbour
from asc_kedro.fewshot.settings import GallerySettings, IncSettings
from asc_kedro.runtime.arrays import write_arrays
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.scoring.records import Fit
from asc_kedro.slides.reader import tile_at
from asc_kedro.slides.records import Tiles
from asc_kedro.space.stage import StoredFold, learn_spaces

NEIGHBOURS = 4


def retrieval_examples(
    fit: Fit, fold: Fold, bags: Bags, tiles: Tiles, settings: IncSettings, runtime: Runtime
) -> Examples:
    """Show the test slides with the highest, a middling and the lowest score."""
    if not fold.test or not all(slide in tiles.slides for slide in fold.slides):
        return Examples()
    (stored,) = learn_spaces([fold], bags, settings, runtime)
    inputs = {"fit": [fit.scores.digest, fit.model.digest], "names": [fold.slides, fold.task]}
    write = partial(_write, fit, stored, tiles, settings.gallery)
    entry = runtime.artifacts.fetch(Job("examples", 1, inputs, write))
    return Examples.read(entry.folder / EXAMPLES).model_copy(update={"tiles": entry})


def _write(
    fit: Fit, stored: StoredFold, tiles: Tiles, settings: GallerySettings, folder: Path
) -> None:
    data = stored.data
    fold, predictor = data.fold, RetrievalPredictor.load(fit.model.folder, data.device)
    logits = fit.logits()[1][: len(fold.test), 0]
    ranking = np.argsort(-logits.max(1))
    examples: list[Example] = []
    pixels = {}
    for index in dict.fromkeys(ranking[[0, len(ranking) // 3, -1]].tolist()):
        slide, output = fold.test[index], int(logits[index].argmax())
        gallery, chosen = predictor.galleries[output], predictor.retrieval.outputs[output].chosen
        queries = predictor.spaces[output](data.features(slide))
        anchor = int(anchored(queries, gallery, [chosen.k], 1, data.places(slide))[0].anchors)
        query = queries[anchor : anchor + 1]
        selection = select(data, fold.train, Draw(output, fit.seed, chosen.flatten), settings)
        shown, sides = [(slide, anchor)], []
        for rows in (selection.positives, selection.negatives):
            # The gallery may hold only centres of clusters, which have no picture.
            side = Index(predictor.spaces[output](gather(data, fold.train, rows)), data.device)
            values, where = (result[0].tolist() for result in side.nearest(query, NEIGHBOURS))
            found = [(fold.train[place], tile) for place, tile in rows[where].tolist()]
            sides.append(
                tuple(
                    Neighbour(slide=s, similarity=v)
                    for (s, _), v in zip(found, values, strict=True)
                )
            )
            shown += found
        for place, (name, tile) in enumerate(shown):
            coords = data.bags[name].coords()
            assert coords is not None
            pixels[f"{len(examples)}.{place}"] = tile_at(tiles.slides[name], coords[tile])
        examples.append(
            Example(
                slide=slide,
                output=fold.task.outputs[output],
                positives=sides[0],
                negatives=sides[1],
            )
        )
    Examples(examples=tuple(examples)).write(folder / EXAMPLES)
    write_arrays(folder / EXAMPLE_TILES, pixels)
