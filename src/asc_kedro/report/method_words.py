"""Each method in a phrase for the table of methods, and by its name in a paper."""

from typing import NamedTuple

from asc_kedro.scoring.records import CLINICAL, FINAL, SLIDES
from asc_kedro.tasks import Task


class Words(NamedTuple):
    phrase: str
    in_paper: str = ""


WORDS = {
    FINAL: Words("the blend that is saved and reported"),
    CLINICAL: Words("the clinical columns alone"),
    SLIDES: Words("the blend without the clinical columns"),
    "mean_pool": Words(
        "a linear model of the average tile", "{linear_model} on each slide's mean embedding"
    ),
    "dsmil": Words(
        "a network that starts from the most suspicious tile", "DSMIL (Li et al., CVPR 2021)"
    ),
    "abmil": Words(
        "a network that learns which tiles to weigh", "gated-attention MIL (Ilse et al., ICML 2018)"
    ),
    "mean": Words("a network on the average tile", "mean-pooling MIL"),
    "max": Words("a network on the strongest tiles", "max-pooling MIL"),
    "inc": Words(
        "compares tiles with known examples",
        "retrieval from galleries of training tiles (INC, MICCAI 2024)",
    ),
    "knn_mean": Words("the nearest known slides, by their average tile"),
    "knn_max": Words("the nearest known slides, by their strongest features"),
    "prototype": Words("compares tiles with each class's average"),
    "simpleshot": Words("the same, on centred features"),
}
VARIANTS = {
    "interpolate": Words("{}, trained with every augmentation"),
    "search": Words(
        "{}, trained with the augmentations that the search chose", "{} with searched augmentation"
    ),
}


def words_of(method: str, task: Task) -> Words:
    """A network of the user's is known only by its name."""
    base, _, variant = method.partition("+")
    phrase, in_paper = WORDS.get(base, Words("your own network", "a network of our own"))
    in_paper = in_paper.format(linear_model=task.linear_model)
    if variant in VARIANTS:
        return Words(
            VARIANTS[variant].phrase.format(base), VARIANTS[variant].in_paper.format(base.upper())
        )
    return Words(phrase, in_paper)
