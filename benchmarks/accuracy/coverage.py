"""Check estimates and their 95% intervals on simulated studies, with and without signal.

The truth is how each study's own models do on many new patients.

    python -m benchmarks.accuracy.coverage [COHORTS] [DESIGN ...]
"""

import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from asc_kedro.evaluation.estimates import estimate, headlines
from asc_kedro.evaluation.pooling import by_method, pool
from asc_kedro.evaluation.scored import Scored
from asc_kedro.runtime.arrays import Floats, Integers, Mask
from asc_kedro.scoring.records import FINAL
from asc_kedro.stats.metrics import auc
from benchmarks.accuracy.simulation import DESIGNS, SIGNAL, Design, Study, run_study

NEW_PATIENTS = 4000
PART = "narrow"


def _on_new_patients(study: Study, level: str) -> dict[str, list[tuple[Scored, Integers, Floats]]]:
    """Replace each fold's test patients by many new ones from the same sites.

    Return each method's fits, with the new cases' labels and scores.
    """
    sites = {
        result.fold: list({row.patient: int(row.site or 0) for row in result.rows}.values())
        for result in study.results
    }
    copies = max(1, NEW_PATIENTS // sum(map(len, sites.values())))
    samples = {fold: study.population.sample(np.repeat(sites[fold], copies)) for fold in sites}
    scored = defaultdict(list)
    for result in study.results:
        new, model = samples[result.fold], study.models[result.fold][result.method]
        scores = pd.DataFrame(result.task.scores(model(new.features)[:, None]))
        cases = new.patients if level == "patient" else np.arange(len(scores))
        labels = new.labels[np.unique(cases, return_index=True)[1]]
        scored[result.method].append((result, labels, scores.groupby(cases).mean().to_numpy()))
    return scored


def true_metrics(folds: list[tuple[Scored, Integers, Floats]]) -> dict[str, float]:
    fits, fold_labels, fold_scores = zip(*folds, strict=True)
    labels, scores = np.concatenate(fold_labels), np.concatenate(fold_scores)
    numbers = np.repeat(range(len(fits)), list(map(len, fold_labels)))
    thresholds, baselines, spreads = (
        np.array([getattr(fit, name) for fit in fits])[numbers]
        for name in ("thresholds", "baselines", "spreads")
    )
    binary = fits[0].task.kind == "binary"
    calls = 1 * (scores >= thresholds)[:, 0] if binary else (scores / thresholds).argmax(1)
    by_output = []
    for output, evidence in enumerate((logit(scores) - logit(baselines)).T):
        truth, called = labels == output + binary, calls == output + binary
        ranking = evidence / spreads[:, output]
        groups = [numbers == number for number in range(len(fits))]
        if any(len(set(truth[rows])) == 1 for rows in groups):
            groups = [numbers >= 0]
        regression = LogisticRegression(alpha=0).fit(evidence[:, None] / evidence.std(), truth)
        by_output.append(
            {
                "auc": sum(rows.mean() * auc(truth[rows], ranking[rows]) for rows in groups),
                "auprc": average_precision_score(truth, ranking),
                "sensitivity": called[truth].mean(),
                "specificity": 1 - called[~truth].mean(),
                "ppv": truth[called].mean(),
                "npv": 1 - truth[~called].mean(),
                "f1": 2 * (truth & called).sum() / (truth.sum() + called.sum()),
                "brier": np.square(scores[:, output] - truth).mean(),
                "calibration_slope": regression.coef_.item() / evidence.std(),
                "calibration_intercept": _intercept(truth, logit(scores[:, output])),
            }
        )
    return pd.DataFrame(by_output).mean().to_dict() | {
        "accuracy": (calls == labels).mean(),
        "balanced_accuracy": np.mean([(calls[labels == k] == k).mean() for k in np.unique(labels)]),
    }


def _intercept(truth: Mask, logits: Floats) -> float:
    return float(brentq(lambda offset: expit(logits + offset).mean() - truth.mean(), -20, 20))


def _chance(finals: list[Scored], level: str) -> dict[str, float]:
    """Give what calls and scores that know nothing reach on these cases, calling each class as often."""
    outcomes = finals[0].task.outcomes(pool(finals, level))
    outputs = slice(-len(finals[0].task.outputs), None)
    shares, called = outcomes.truth.mean(0), outcomes.predicted.mean(0)
    prevalence, positive = shares[outputs], called[outputs]
    by_output = {
        "auprc": prevalence,
        "sensitivity": positive,
        "specificity": 1 - positive,
        "ppv": prevalence,
        "npv": 1 - prevalence,
        "f1": 2 * prevalence * positive / (prevalence + positive),
        "brier": prevalence * (1 - prevalence),
    }
    return {name: values.mean() for name, values in by_output.items()} | {
        "auc": 0.5,
        "part's auc": 0.5,
        "gain": 0,
        "accuracy": shares @ called,
        "balanced_accuracy": 1 / len(shares),
    }


def one_cohort(design: Design, signal: float, seed: int) -> pd.DataFrame:
    """List the headline's estimates, a part's AUC and `final`'s gain over it, each with its truth."""
    study = run_study(design, signal, seed)
    study = replace(study, results=[fit for fit in study.results if fit.method in (PART, FINAL)])
    intervals, gain = estimate(study.results)
    overall = headlines(intervals)
    level, part = overall["level"].iloc[0], overall.query("method == @PART and metric == 'auc'")
    table = pd.concat(
        [
            overall.query("method == @FINAL"),
            part.assign(metric="part's auc"),
            gain.assign(metric="gain"),
        ]
    )
    new = _on_new_patients(study, level)
    truth, part_auc = true_metrics(new[FINAL]), true_metrics(new[PART])["auc"]
    truth |= {"part's auc": part_auc, "gain": truth["auc"] - part_auc}
    chance = _chance(by_method(study.results)[FINAL], level)
    return table.assign(truth=table["metric"].map(truth), chance=table["metric"].map(chance))


def simulate(design: Design, signal: float, cohorts: int) -> pd.DataFrame:
    """Give each metric's coverage, and its mean estimate, truth, chance level and interval width."""
    table = pd.concat([one_cohort(design, signal, seed) for seed in range(cohorts)])
    table["coverage"] = table["truth"].between(table["low"], table["high"])
    table["width"] = table["high"] - table["low"]
    columns = ["coverage", "value", "truth", "chance", "width"]
    return table.groupby("metric", sort=False)[columns].mean()


def main(cohorts: str = "200", *names: str) -> None:
    for name in names or DESIGNS:
        tables = {
            title: simulate(DESIGNS[name], signal, int(cohorts))
            for title, signal in (("noise", 0), ("signal", SIGNAL))
        }
        table = pd.concat(tables, axis=1).drop(columns=("signal", "chance"))
        print(f"\n{name}\n{table.to_string(float_format='{:.3f}'.format, na_rep='')}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
