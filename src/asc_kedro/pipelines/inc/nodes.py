from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.fewshot.records import Examples
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import Fits
from asc_kedro.slides.records import Tiles


def retrieve(folds: Folds, bags: Bags, settings: IncSettings, runtime: Runtime) -> Fits:
    from asc_kedro.fewshot.stage import fit_inc

    return fit_inc(folds, bags, settings, runtime)


def vary_gallery(folds: Folds, bags: Bags, settings: IncSettings, runtime: Runtime) -> Fits:
    from asc_kedro.fewshot.stage import fit_curve

    return fit_curve(folds, bags, settings, runtime)


def show_examples(
    fits: Fits, folds: Folds, bags: Bags, tiles: Tiles, settings: IncSettings, runtime: Runtime
) -> Examples:
    from asc_kedro.fewshot.examples import retrieval_examples

    if not fits.fits:
        return Examples()
    return retrieval_examples(fits.fits[0], folds.folds[0], bags, tiles, settings, runtime)
