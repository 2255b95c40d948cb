import pytest
import torch

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.memory import reduced, relax
from asc_kedro.runtime.store import Job
from asc_kedro.space.fold_bags import FoldBags
from tests.support import planted_study

IMPOSSIBLE = 2**60


@pytest.fixture(autouse=True)
def relaxed():
    yield
    relax()


def test_running_out_of_memory_halves_the_batch_and_drops_held_bags(runtime):
    _, folds, bags = planted_study(runtime, slides=8)
    data, held = FoldBags(folds.folds[0], bags["0"], runtime.hardware), []

    def compute(folder):
        held.append(data.features("s000"))
        torch.empty(IMPOSSIBLE if reduced(64) > 16 else 1, dtype=torch.uint8)
        (folder / "batch").write_text(str(reduced(64)))

    assert (runtime.fetch(Job("stage", 1, {}, compute), "").folder / "batch").read_text() == "16"
    assert held[0] is not held[2] and held[0].equal(held[2]) and held[2] is data.features("s000")


def test_work_that_never_fits_ends_in_a_message(runtime):
    with pytest.raises(UserError, match="Memory ran out in the stage bags"):
        runtime.fetch(Job("bags", 1, {}, lambda _: torch.empty(IMPOSSIBLE, dtype=torch.uint8)), "")
