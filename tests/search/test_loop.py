import numpy as np
import pytest

from asc_kedro.search.loop import search
from asc_kedro.search.settings import SearchSettings

SETTINGS = SearchSettings(trials=22, initial_trials=10, batch=4)
BEST = np.array([0.2, 0.9, 0.5])


def bowl(bounds):
    return np.square(bounds - BEST).sum(1)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return search(bowl, "abc", SETTINGS, tmp_path_factory.mktemp("search") / "search.json")


def test_the_search_improves_on_sobol_and_finds_the_minimum(unbroken):
    assert [trial.sobol for trial in unbroken.trials] == [True] * 10 + [False] * 12
    assert unbroken.winner.loss < min(0.011, *(trial.loss for trial in unbroken.trials[:10]))
    levels = {tuple(10 * bound for bound in trial.bounds.values()) for trial in unbroken.trials}
    assert len(levels) == 22 and set(np.ravel(list(levels))) <= set(range(11))


def test_an_interrupted_search_ends_as_the_unbroken_one(unbroken, tmp_path):
    sizes = []

    def interrupted(bounds):
        sizes.append(len(bounds))
        if len(sizes) == 3:
            raise KeyboardInterrupt
        return bowl(bounds)

    with pytest.raises(KeyboardInterrupt):
        search(interrupted, "abc", SETTINGS, tmp_path / "search.json")
    assert search(interrupted, "abc", SETTINGS, tmp_path / "search.json") == unbroken
    assert sizes == [10, 4, 4, 4, 4]


def test_a_small_space_is_exhausted_without_repeats(tmp_path):
    settings = SearchSettings(trials=30, initial_trials=6)
    found = search(lambda bounds: bounds[:, 0], "a", settings, tmp_path / "search.json")
    assert sorted(trial.bounds["a"] for trial in found.trials) == [
        level / 10 for level in range(11)
    ]
