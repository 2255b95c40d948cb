"""The table that compares methods."""

import pandas as pd

SHOWN = {"auc": "AUC", "accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "f1": "F1"}


def compare_methods(metrics: pd.DataFrame, split: str) -> pd.DataFrame:
    """Give each method's mean over folds, and that mean's standard deviation over seeds."""
    rows = metrics[metrics["split"] == split]
    by_seed = rows.groupby(["method", "metric", "seed"], sort=False)["value"].mean()
    return by_seed.groupby(["method", "metric"], sort=False).agg(["mean", "std"])


def methods_table(metrics: pd.DataFrame, split: str) -> list[list[str]]:
    """Format the comparison as rows of text, the header first."""
    summary = compare_methods(metrics, split)

    def cell(method: str, metric: str) -> str:
        if (method, metric) not in summary.index:
            return "n/a"
        mean, spread = summary.loc[method, metric]
        return f"{mean:.3f}" if pd.isna(spread) else f"{mean:.3f} ± {spread:.3f}"

    methods = summary.index.unique("method")
    return [
        ["Method", *SHOWN.values()],
        *([m, *(cell(m, name) for name in SHOWN)] for m in methods),
    ]


def reported_split(metrics: pd.DataFrame) -> str:
    """Report on test slides if any is labelled, and otherwise on the check slides."""
    return "test" if (metrics["split"] == "test").any() else "val"
