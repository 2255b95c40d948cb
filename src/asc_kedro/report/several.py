"""What a report says of a study's several encoders."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from asc_kedro.evaluation.estimates import main_figures
from asc_kedro.report.summary import Table, metric_name, with_interval
from asc_kedro.scoring.records import FINAL, on_encoder, split_encoder
from asc_kedro.tasks import Task

ENCODERS_COMPARED = (
    "Each encoder has a model of its own, and the final model blends them. All were tested on the same "
    "slides, so judge by the differences: where an interval includes 0, these slides cannot tell the "
    "two apart. The best of several is partly the luckiest, so report the final model."
)


def encoder_differences(task: Task, intervals: pd.DataFrame, differences: pd.DataFrame) -> Table:
    """Give each encoder's figure and its difference from those before it. One encoder has no table."""
    values = main_figures(intervals).set_index("method").to_dict("index")
    paired = differences.set_index(["method", "other"]).to_dict("index")
    names = [name for method, name in map(split_encoder, values) if method == FINAL and name]
    if not names:
        return []
    methods = {name: on_encoder(FINAL, name) for name in names}
    rows = [
        [
            title,
            with_interval(values.get(method)),
            *(
                with_interval(paired[method, other], "+") if (method, other) in paired else ""
                for other in methods.values()
            ),
        ]
        for title, method in (*methods.items(), ("The final model", FINAL))
    ]
    figure = f"{metric_name(task.headline, task)} (95% CI)"
    return [["Encoder", figure, *(f"Minus {name} (95% CI)" for name in names)], *rows]


def by_encoder(passages: Mapping[str, str]) -> str:
    """Say once what holds for every encoder, and otherwise say for which it does."""
    names = defaultdict(list)
    for name, text in passages.items():
        names[text].append(name)
    if len(names) == 1:
        return next(iter(names))
    return " ".join(f"For {' and '.join(names[text])}: {text}" for text in names if text)
