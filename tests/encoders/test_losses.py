import pytest
import torch
from torch.testing import assert_close

from asc_kedro.encoders import consistency
from asc_kedro.encoders.training import losses


@pytest.fixture
def tiles():
    """Embeddings at magnitudes 0, 1 and m, and m, for 7 tiles."""
    torch.manual_seed(0)
    return (*torch.randn(3, 7, 5), torch.rand(7))


def distance(a, b):
    return sum((x - y) ** 2 for x, y in zip(a, b, strict=True))


def variance(rows):
    return sum(distance(row, rows.mean(0)) for row in rows) / (len(rows) - 1)


def misses(e0, e1, em, m):
    return [distance(em[i], (1 - m[i]) * e0[i] + m[i] * e1[i]) for i in range(len(m))]


def test_the_dino_loss_matches_a_loop_over_pairs_of_crops():
    torch.manual_seed(0)
    student, teacher, centre = torch.randn(5, 3, 11), torch.randn(2, 3, 11), torch.randn(11)
    terms = [
        torch.nn.functional.cross_entropy(
            student[s] / 0.1, ((teacher[t] - centre) / 0.04).softmax(1)
        )
        for t in range(2)
        for s in range(5)
        if s != t
    ]
    assert_close(losses.dino_loss(student, teacher, centre), sum(terms) / 8)


def test_the_asc_loss_matches_a_loop(tiles):
    e0, e1, em, m = tiles
    assert_close(losses.asc_loss(em, e0, e1, m), sum(misses(*tiles)) / 7 / variance(e0))


def test_the_anchor_loss_matches_a_loop(tiles):
    e0, e1, _, _ = tiles
    f0, f1 = torch.randn(2, 7, 5)
    expected = (
        sum(distance(e0[i], f0[i]) + distance(e1[i], f1[i]) for i in range(7)) / 7 / variance(f0)
    )
    assert_close(losses.anchor_loss(torch.stack([e0, e1]), torch.stack([f0, f1])), expected)


def test_the_error_loss_matches_a_loop_over_operations(tiles):
    e0, e1, em, m = tiles
    ratios = [
        sum(misses(*tiles)[i] for i in own) / sum(distance(e0[i], e1[i]) for i in own)
        for own in ([0, 3, 6], [1, 4], [2, 5])
    ]
    assert_close(losses.error_loss(em, torch.stack([e0, e1]), m, 3), sum(ratios) / 3)


def test_the_mae_loss_matches_a_loop():
    predicted, patches = torch.randn(2, 2, 3, 12)
    pairs = zip(predicted.flatten(0, 1), patches.flatten(0, 1), strict=True)
    expected = sum(distance(guess, (true - true.mean()) / true.std()) for guess, true in pairs) / 72
    assert_close(losses.mae_loss(predicted, patches), expected)


def test_error_and_displacement_follow_their_definitions(tiles):
    e0, e1, _, _ = tiles
    between = torch.randn(3, 7, 5)
    missed = [
        sum(misses(e0, e1, em, [m] * 7)) / 7
        for em, m in zip(between, (0.25, 0.5, 0.75), strict=True)
    ]
    moved = sum(map(distance, e0, e1)) / 7
    apart = sum(distance(a, b) for a in e0 for b in e0) / 42
    assert consistency.error(e0, e1, between) == pytest.approx(
        float((sum(missed) / 3 / moved) ** 0.5), rel=1e-5
    )
    assert consistency.displacement(e0, e1) == pytest.approx(
        float((moved / apart) ** 0.5), rel=1e-5
    )
