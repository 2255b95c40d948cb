import numpy as np
import pytest

from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.records import Fold, Pair, Task
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.evaluation.scored import join
from asc_kedro.evaluation.tables import metrics_table
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.stage import fit_inc, inc_methods
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import fit_mil, mil_methods
from asc_kedro.model.blend import fit_blend
from asc_kedro.model.novelty import FLAG_ABOVE, Reference
from asc_kedro.model.settings import FinalSettings
from asc_kedro.model.stage import fit_final
from asc_kedro.scoring.records import gather
from asc_kedro.stats.calibration import sigmoid
from asc_kedro.stats.metrics import auc
from tests.support import BINARY, make_cohort, planted_study

TRUTH = (np.arange(400) % 4 == 0)[:, None]


def part(strength, scale, seed):
    return [scale * (strength * TRUTH + np.random.default_rng(seed).normal(size=TRUTH.shape))]


def fold_of(truth, task=BINARY, **columns):
    """Make a fold whose check slides have this truth."""
    cohort = make_cohort([tuple(row) for row in truth.astype(int).tolist()], task, **columns)
    slides, rows = tuple(cohort.rows), cohort.rows.items()
    return Fold(
        name="0",
        task=task,
        train=slides,
        pairs=(Pair(fit=(), check=slides),),
        test=(),
        targets={slide: row.target for slide, row in rows},
        patients={slide: row.patient for slide, row in rows},
    )


def test_the_blend_beats_its_parts_whatever_their_scales_and_is_calibrated():
    parts = {"a": part(1, 100, 0), "b": part(1, 0.01, 1), "useless": part(0, 1, 2)}
    blend = fit_blend(parts, dict.fromkeys(parts, 1), fold_of(TRUTH))
    assert list(blend.weights) == ["a", "b"]
    assert auc(TRUTH[:, 0], blend(parts)[:, 0]) > max(blend.check_auc.values()) + 0.04
    assert sigmoid(blend(parts)).mean() == pytest.approx(0.25)


def test_copies_of_a_patients_slide_add_no_confidence():
    (logits,), patients = part(1, 1, 0), np.repeat(range(20), 8)
    once = fit_blend({"a": [logits[:20]]}, {"a": 1}, fold_of(TRUTH[:20]))
    fold = fold_of(TRUTH[patients], patient=list(map(str, patients)))
    often = fit_blend({"a": [logits[patients]]}, {"a": 1}, fold)
    assert often.weights["a"] + often.intercept == pytest.approx(once.weights["a"] + once.intercept)


def test_a_held_out_site_does_not_lend_the_model_its_prevalence():
    (logits,), fold = part(1, 1, 0), fold_of(TRUTH)
    site = np.flatnonzero(np.arange(400) % 4 < 2)
    held_out = Pair(fit=(), check=tuple(fold.train[index] for index in site))
    blend = fit_blend(
        {"a": [logits[site]]}, {"a": 1}, fold.model_copy(update={"pairs": (held_out,)})
    )
    assert sigmoid(blend({"a": [logits]})).mean() == pytest.approx(0.25, abs=0.02)


def test_a_part_is_not_dropped_for_being_unlucky_among_parts_that_know_nothing():
    lucky, unlucky = part(0.6, 1, 0)[0][:40], part(-2, 1, 1)[0][:40]
    parts = {"lucky": [lucky], "unlucky": [unlucky]}
    assert len(fit_blend(parts, dict.fromkeys(parts, 1), fold_of(TRUTH[:40])).weights) == 2


def test_three_unequal_classes_get_their_shares_as_mean_scores():
    task = Task(kind="multiclass", classes=("a", "b", "c"))
    truth = np.eye(3, dtype=bool)[np.repeat([0, 1, 2], [80, 12, 8])]
    parts = {"a": [np.random.default_rng(0).normal(size=truth.shape) + truth]}
    logits = fit_blend(parts, {"a": 1}, fold_of(truth, task))(parts)
    assert task.scores(logits[:, None]).mean(0) == pytest.approx([0.8, 0.12, 0.08], abs=1e-4)


def everything(folds, bags, runtime, **final):
    mil = fit_mil(folds, bags, MilSettings(epochs=2, seeds=1), runtime)
    parts = gather(mil, fit_inc(folds, bags, IncSettings(repeats=1), runtime))
    return gather(parts, fit_final(folds, parts, FinalSettings(**final), runtime)).fits


def test_a_required_sensitivity_holds_on_the_check_slides(runtime):
    cohort, folds, bags = planted_study(runtime, strength=0.5)
    table = metrics_table(join(cohort, folds, everything(folds, bags, runtime, sensitivity=1)))
    assert (
        table.query("method == 'final' and split == 'val' and metric == 'sensitivity'")[
            "value"
        ].item()
        == 1
    )


def test_with_shuffled_labels_every_method_is_at_chance(runtime):
    cohort, _, bags = planted_study(runtime, slides=120, operations=())
    rng, aucs = np.random.default_rng(0), []
    for _ in range(10):
        rows = zip(cohort.rows.items(), rng.permutation(120) % 2, strict=True)
        shuffled = {
            name: row.model_copy(update={"target": (int(label),), "split": None})
            for (name, row), label in rows
        }
        own = cohort.model_copy(update={"rows": shuffled})
        folds = plan_folds(own, CohortSettings(train_slides=20))
        aucs.append(
            metrics_table(join(own, folds, everything(folds, bags, runtime))).query(
                "split == 'test' and metric == 'auc'"
            )
        )
    assert np.abs(np.mean([table["value"] for table in aucs], axis=0) - 0.5).max() < 0.05


def test_unfamiliar_slides_and_foreign_features_are_told_from_familiar_ones():
    rng = np.random.default_rng(0)
    means = rng.normal(size=(140, 32)) + 3 * rng.normal(size=32)
    reference = Reference(means[:40])
    assert np.mean([reference.novelty(mean) > FLAG_ABOVE for mean in means[40:]]) < 0.05
    assert reference.novelty(means[50] + 2 * rng.normal(size=32)) > FLAG_ABOVE
    assert not any(map(reference.is_foreign, means)) and reference.is_foreign(
        rng.permutation(means[50])
    )


@pytest.mark.parametrize(("annotated", "inc"), [(0, 0), (4, 8), (12, 16)])
def test_annotations_raise_the_shares_of_the_methods_that_use_them(annotated, inc):
    cohort = make_cohort([(int(index < 20),) for index in range(40)], split=["train"] * 40)
    (fold,) = plan_folds(cohort, CohortSettings()).folds
    fold = fold.model_copy(update={"annotations": dict.fromkeys(fold.train[:annotated])})
    methods = [*mil_methods(MilSettings(), ["Hue"]), *inc_methods(IncSettings())]
    shares = {
        method.name: method.share(fold) for method in methods if method.obstacle(fold) is None
    }
    taught = {"probe": inc, "inc": inc} if annotated else {}
    assert FinalSettings().shares(shares) == {
        "mean_pool": 2,
        "dsmil": 2,
        "abmil": 2,
        **taught,
    }
