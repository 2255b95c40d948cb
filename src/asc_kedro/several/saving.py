"""The model of several encoders: each one's whole model in a folder, and a card that blends them."""

from collections.abc import Mapping

from asc_kedro.cohort.records import Folds
from asc_kedro.cohort.settings import Columns
from asc_kedro.model.blend import Blend
from asc_kedro.model.records import BLEND, CARD, ENCODERS, REFERENCE, Half, ModelCard
from asc_kedro.model.saving import model_files
from asc_kedro.model.stage import halves_of
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import FINAL, Fits, on_encoder
from asc_kedro.several.records import Branches
from asc_kedro.slides.settings import TileSettings


def joint_model_files(
    study: str,
    folds: Folds,
    branches: Branches,
    finals: Fits,
    settings: TileSettings,
    runtime: Runtime,
    columns: Columns,
) -> Files:
    """The card is the first encoder's, but for what scores a slide."""
    models = {
        name: model_files(
            study,
            folds,
            branch.tiles,
            branch.encoders,
            branch.bags,
            branch.parts,
            branch.finals,
            settings,
            runtime,
            columns.model_copy(
                update={"features": f"features_{name}"} if branch.tiles.imported else {}
            ),
        )
        for name, branch in branches.named.items()
    }
    cards = {name: _card(files) for name, files in models.items()}
    first, fold = next(iter(cards)), folds.shipped
    (final,) = (fit for fit in finals.fits if (fit.method, fit.fold) == (FINAL, fold.name))
    joint = {
        "encoders": tuple(cards),
        "parts": (),
        "blend": Blend.read(final.model.folder / BLEND),
        "thresholds": final.thresholds or (),
        "halves": _alone(cards) | halves_of(finals, fold),
        "columns": columns,
        "checksums": {REFERENCE: cards[first].checksums[REFERENCE]},
    }
    return {
        **{f"{ENCODERS}/{name}/{path}": at for name in models for path, at in models[name].items()},
        REFERENCE: models[first][REFERENCE],
        CARD: cards[first].model_copy(update=joint).dumps().encode(),
    }


def _card(files: Files) -> ModelCard:
    content = files[CARD]
    assert isinstance(content, bytes)
    return ModelCard.model_validate_json(content, extra="ignore")


def _alone(cards: Mapping[str, ModelCard]) -> dict[str, Half]:
    """Pass each encoder's logits on unchanged, so that a validation reports it beside the blend."""
    halves = {}
    for name, card in cards.items():
        method, outputs = on_encoder(FINAL, name), len(card.task.outputs)
        blend = Blend(weights={method: (1,) * outputs}, intercept=(0,) * outputs, check_auc={})
        halves[method] = Half(blend=blend, thresholds=card.thresholds)
    return halves
