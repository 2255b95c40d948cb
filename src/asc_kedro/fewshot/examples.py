"""What INC retrieved for a few slides, as pictures for the report."""

from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Fold
from asc_kedro.fewshot.classifier import RetrievalClassifier, anchored
from asc_kedro.fewshot.galleries import Draw, gather, select
from asc_kedro.fewshot.neighbours import Index
from asc_kedro.fewshot.records import EXAMPLE_TILES, EXAMPLES, Example, Examples, Neighbour
from asc_kedro.fewshot.settings import GallerySettings, IncSettings
from asc_kedro.runtime.arrays import write_arrays
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.scoring.records import Fit
from asc_kedro.slides.reader import tile_at
from asc_kedro.slides.records import Tiles
from asc_kedro.space.fold_bags import FoldBags
from asc_kedro.space.stage import reduce_folds

NEIGHBOURS = 4


def retrieval_examples(
    fit: Fit, fold: Fold, bags: Bags, tiles: Tiles, settings: IncSettings, runtime: Runtime
) -> Examples:
    """Show the test slides with the highest, a middling and the lowest score."""
    if not fold.test or not all(slide in tiles.slides for slide in fold.slides):
        return Examples()
    reduced = reduce_folds([fold], bags, settings, runtime)[fold.name]
    data = FoldBags(fold, bags, runtime, reduced=reduced)
    inputs = {
        "fit": [fit.scores.digest, fit.model.digest],
        "names": [data.fold.slides, data.fold.task],
    }
    entry = data.runtime.artifacts.fetch(
        Job("examples", 1, inputs, partial(_write, fit, data, tiles, settings.gallery))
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
        for rows in (selection.positives, selection.negatives):
            # The gallery may hold only centres of clusters, which have no picture.
            side = Index(classifier.spaces[output](gather(data, fold.train, rows)), data.device)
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
