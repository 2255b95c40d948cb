"""The headline's figures from predictions.csv alone, by the rules in docs/statistics.md."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression


def cases_of(predictions, method="final"):
    """Give a row for each time that a patient, or else a slide, was tested."""
    rows = predictions[(predictions["method"] == method) & (predictions["split"] == "test")]
    rows = rows.dropna(subset="label")
    if rows["patient"].isna().any() or rows.groupby("patient")["label"].nunique().max() > 1:
        return rows
    numbers = list(rows.filter(regex="^(score|threshold|baseline|spread)_"))
    keys = ["seed", "repeat", "fold", "patient", "label"]
    cases = rows.groupby(keys)[numbers].mean().reset_index()
    classes = [name.removeprefix("score_") for name in numbers if name.startswith("score_")]
    if f"threshold_{classes[0]}" in cases:
        ratios = [cases[f"score_{name}"] / cases[f"threshold_{name}"] for name in classes]
        return cases.assign(predicted=np.array(classes)[np.argmax(ratios, axis=0)])
    reaches = cases[f"score_{classes[1]}"] >= cases[f"threshold_{classes[1]}"]
    return cases.assign(predicted=np.where(reaches, classes[1], classes[0]))


def class_figures(cases, name):
    truth, called, score = (
        cases["label"] == name,
        cases["predicted"] == name,
        cases[f"score_{name}"],
    )
    evidence = logit(score) - logit(cases[f"baseline_{name}"])
    ranked = cases.assign(truth=truth, standard=evidence / cases[f"spread_{name}"])
    auc = auprc = 0
    for _, repeat in ranked.groupby(["seed", "repeat"]):
        for _, fold in repeat.groupby("fold"):
            rivals = pd.concat([fold, repeat[~repeat["truth"].isin(fold["truth"])]])
            auc += len(fold) * metrics.roc_auc_score(rivals["truth"], rivals["standard"])
        precision, recall, _ = metrics.precision_recall_curve(repeat["truth"], repeat["standard"])
        auprc += repeat["truth"].sum() * (-np.diff(recall) @ precision[1:])
    regression = LogisticRegression(alpha=0, tol=1e-10, max_iter=1000)
    return {
        "auc": auc / len(cases),
        "auprc": auprc / truth.sum(),
        "sensitivity": metrics.recall_score(truth, called),
        "specificity": metrics.recall_score(~truth, ~called),
        "ppv": metrics.precision_score(truth, called, zero_division=np.nan),
        "npv": metrics.precision_score(~truth, ~called, zero_division=np.nan),
        "f1": metrics.f1_score(truth, called),
        "brier": metrics.brier_score_loss(truth, score),
        "calibration_slope": regression.fit(evidence.to_frame(), truth).coef_.item(),
        "calibration_intercept": brentq(
            lambda offset: expit(logit(score) + offset).mean() - truth.mean(), -20, 20
        ),
    }


def headline(predictions, method="final"):
    cases = cases_of(predictions, method)
    names = [name.removeprefix("threshold_") for name in cases.filter(regex="^threshold_")]
    return pd.DataFrame([class_figures(cases, name) for name in names]).mean().to_dict() | {
        "accuracy": metrics.accuracy_score(cases["label"], cases["predicted"]),
        "balanced_accuracy": metrics.balanced_accuracy_score(cases["label"], cases["predicted"]),
    }
