"""Quick, seeded runs of the simulations in benchmarks/accuracy."""

import numpy as np
import pytest

from benchmarks.accuracy.covariates import headline, with_noise
from benchmarks.accuracy.task_coverage import SIGNAL, TASKS, draw, simulate
from tests.support import make_cohort

each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.kind)


@each_task
def test_intervals_cover_the_truth_and_noise_averages_chance(task):
    noise, signal = (simulate(task, strength, 20, is_split=True) for strength in (0, SIGNAL))
    covered = np.append(noise["covered"], signal["covered"])
    assert covered.min() >= 0.8 and covered.mean() >= 0.9
    chance = 0.5 if task.kind == "survival" else 0
    assert noise.loc[task.headline, "value"] == pytest.approx(chance, abs=0.07)
    assert signal.loc[task.headline, "value"] > chance + 0.1
    if task.kind == "regression":
        assert signal.loc["coverage", "truth"] == pytest.approx(0.91, abs=0.03)


@each_task
def test_covariates_of_noise_cost_little_and_a_real_one_helps(task):
    costs, gains = [], []
    for rng in map(np.random.default_rng, range(4)):
        features, targets = draw(task, SIGNAL, 100, rng)
        level, targets = features[:, 0].copy(), list(map(tuple, targets.tolist()))
        features[:, 0] += rng.normal(size=100)
        cohort = make_cohort(targets, task, covariates=[{"level": x} for x in level])
        by_slide = dict(zip(cohort.rows, features, strict=True))
        alone = headline(cohort, by_slide)
        costs.append(alone - headline(with_noise(cohort, rng), by_slide))
        told = cohort.model_copy(update={"covariates": ("level",)})
        gains.append(headline(told, by_slide) - alone)
    assert np.mean(costs) < 0.03 and np.mean(gains) > 0.08
