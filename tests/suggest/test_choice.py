import numpy as np
import pytest

from asc_kedro.model.novelty import directions
from asc_kedro.suggest.choice import NOISE, SCRAP_NOISE, choose
from asc_kedro.suggest.table import suggestions
from tests.support import make_cohort


def uncertainty(points, tiles, patients, rows):
    """The textbook variance of a Gaussian process, averaged over patients."""
    kernel, noise = points @ points.T, NOISE + SCRAP_NOISE * np.median(tiles) / tiles[rows]
    inverse = np.linalg.inv(kernel[np.ix_(rows, rows)] + np.diag(noise))
    variances = np.diag(kernel - kernel[:, rows] @ inverse @ kernel[rows])
    return np.mean([variances[patients == patient].mean() for patient in set(patients)])


@pytest.mark.parametrize(
    ("seed", "width", "labels"), [(0, 5, 0), (1, 60, 0), (2, 5, 7), (3, 60, 3)]
)
def test_each_choice_is_the_best_by_brute_force(seed, width, labels):
    rng = np.random.default_rng(seed)
    points, tiles = directions(rng.normal(size=(40, width))), rng.integers(1, 500, 40)
    patients, rows = rng.integers(25, size=40), list(range(labels))
    chosen = choose(points, tiles, patients, np.arange(40) < labels, 8)
    assert len(chosen) == 8
    for row, share in chosen:
        left = {
            other: uncertainty(points, tiles, patients, [*rows, other])
            for other in np.flatnonzero(~np.isin(patients, patients[rows]))
        }
        assert row == min(left, key=left.get)
        assert share == pytest.approx(uncertainty(points, tiles, patients, rows) - left[row])
        rows.append(row)


def test_each_kind_of_slide_is_covered_before_an_artefact_or_a_scrap():
    rng = np.random.default_rng(0)
    kinds = np.repeat([0, 1, 2, 3], [40, 20, 10, 10])
    means = rng.normal(size=(4, 50))[kinds] + 0.3 * rng.normal(size=(80, 50))
    means[0], tiles = 5 * rng.normal(size=50), np.where(np.arange(80) % 2, 1000, 10)
    tiles[0] = 1000
    rows = list(make_cohort([None] * 80).rows.values())
    table = suggestions(rows, means, tiles, 5)
    chosen = table["slide_id"].str[1:].astype(int)
    assert set(kinds[chosen]) == {0, 1, 2, 3} and (chosen % 2 == 1).all()
    for row, reason in zip(chosen, table["reason"], strict=True):
        examples = [int(word[1:4]) for word in reason.split() if word.startswith("s0")]
        assert examples and set(kinds[examples]) == {kinds[row]}


@pytest.mark.parametrize("slides", [1, 3])
def test_identical_slides_are_still_listed(slides):
    rows = list(make_cohort([None] * slides).rows.values())
    table = suggestions(rows, np.ones((slides, 4), np.float32), np.ones(slides, int), 5)
    assert list(table["slide_id"]) == [row.slide_id for row in rows]
