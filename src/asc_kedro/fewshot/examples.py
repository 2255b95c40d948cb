"""What INC retrieved for a few slides, as pictures for the report."""

from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.bags.memory import FoldBags
from asc_kedro.fewshot.classifier import RetrievalClassifier, anchored
from asc_kedro.fewshot.galleries import Draw, select
from asc_kedro.fewshot.records import EXAMPLE_TILES, EXAMPLES, Example, Examples, Neighbour
from asc_kedro.fewshot.settings import GallerySettings
from asc_kedro.runtime.arrays import write_arrays
from asc_kedro.runtime.store import Job
from asc_kedro.scoring.records import Fit
from asc_kedro.slides.reader import tile_at
from asc_kedro.slides.records import Tiles

NEIGHBOURS = 4


def retrieval_examples(
    fit: Fit, data: FoldBags, tiles: Tiles, settings: GallerySettings
) -> Examples:
    """Show the test slides with the highest, a middling and the lowest score."""
    if not data.fold.test or not all(slide in tiles.slides for slide in data.fold.slides):
        return Examples()
    inputs = {
        "fit": [fit.scores.digest, fit.model.digest],
        "names": [data.fold.slides, data.fold.task],
    }
    entry = data.runtime.artifacts.fetch(
        Job("examples", 1, inputs, partial(_write, fit, data, tiles, settings))
    )
    return Examples.read(entry.folder / EXAMPLES).model_copy(update={"tiles": entry})


def _write(fit: Fit, data: FoldBags, tiles: Tiles, settings: GallerySettings, folder: Path) -> None:
    fold, classifier = data.fold, RetrievalClassifier.load(fit.model.folder, data.device)
    logits = fit.logits()[1][: len(fold.test), 0]
    ranking = np.argsort(-logits.max(1))
    examples: list[Example] = []
    pixels = {}
    for index in dict.fromkeys(ranking[[0, len(ranking) // 3, -1]].tolist()):
        slide, output = fold.test[index], int(logits[index].argmax())
        gallery, chosen = classifier.galleries[output], classifier.retrieval.outputs[output].chosen
        queries = classifier.spaces[output](data.features(slide))
        anchor = int(anchored(queries, gallery, [chosen.k], 1)[0].anchors)
        query = queries[anchor : anchor + 1]
        selection = select(data, fold.train, Draw(output, fit.seed, chosen.flatten), settings)
        shown, sides = [(slide, anchor)], []
        for side, rows in zip(
            gallery.sides, (selection.positives, selection.negatives), strict=True
        ):
            values, where = (each[0].tolist() for each in side.nearest(query, NEIGHBOURS))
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
