"""Taking the encoders after the first through a study's stages."""

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.encoders.bagging import embed_slides
from asc_kedro.encoders.records import Encoders
from asc_kedro.encoders.stage import prepare_encoders
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.stage import fit_inc
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import fit_mil
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import Fits, gather
from asc_kedro.search.records import Searches
from asc_kedro.search.settings import SearchSettings
from asc_kedro.search.stage import retrain, search_folds
from asc_kedro.several.records import Branch, Branches


def embed_branches(
    planned: dict[str, Branch],
    encoders: Encoders,
    bags: Bags,
    folds: Folds,
    augment: AugmentSettings,
    runtime: Runtime,
    corruption: int | None,
) -> Branches:
    """`encoders` and `bags` are the first one's, which the usual stages have made."""
    done: dict[str, Branch] = {}
    for name, branch in planned.items():
        if done:
            encoders = prepare_encoders(folds, branch.tiles, branch.backbone, augment, runtime)
            bags = embed_slides(folds, branch.tiles, encoders, augment, runtime, corruption)
        done[name] = branch.model_copy(update={"encoders": encoders, "bags": bags})
    return Branches(named=done)


def fit_branches(
    branches: Branches,
    parts: Fits,
    searches: Searches,
    folds: Folds,
    mil: MilSettings,
    search: SearchSettings,
    inc: IncSettings,
    runtime: Runtime,
) -> Branches:
    """`parts` and `searches` are the first one's, which the usual stages have made."""
    done: dict[str, Branch] = {}
    for name, branch in branches.named.items():
        if done:
            say(f"Fitting the methods on {name}.")
            plain = fit_mil(folds, branch.bags, mil, runtime)
            searches = search_folds(folds, branch.bags, mil, search, runtime)
            searched, _ = retrain(searches, folds, branch.bags, mil, search, runtime)
            parts = gather(plain, searched, fit_inc(folds, branch.bags, inc, runtime))
        done[name] = branch.model_copy(update={"searches": searches, "parts": parts})
    return Branches(named=done)
