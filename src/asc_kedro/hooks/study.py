"""The hooks around a run of a study."""

import re
from contextlib import ExitStack
from typing import Any

from kedro.framework.context import KedroContext
from kedro.framework.hooks import hook_impl
from kedro.pipeline import Pipeline

from asc_kedro.hooks.browsing import remember
from asc_kedro.hooks.config import StudyConfigLoader
from asc_kedro.report.publish import check_output, check_study, recover
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.locks import locked
from asc_kedro.runtime.process import claim
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.runner import stop_workers
from asc_kedro.runtime.usage import Usage

RESULTS = ("report.html", "folds.csv", "predictions.csv", "patients.csv", "metrics.csv")
"""The last files of a study that users most often edit, or have their own of. All are checked when written."""


class StudyHooks:
    """Hold the study's lock while it runs; afterwards write MLflow and say what came of it."""

    def __init__(self) -> None:
        self._results: dict[str, Any] = {}
        self._held = ExitStack()

    @hook_impl
    def after_context_created(self, context: KedroContext) -> None:
        assert isinstance(context.config_loader, StudyConfigLoader)
        self._config = context.config_loader

    @hook_impl
    def before_pipeline_run(self, run_params: dict[str, Any], pipeline: Pipeline) -> None:
        # Stages share the workers, the progress bars and this hook's results, all in one thread.
        if runner := re.search("ParallelRunner|ThreadRunner", run_params["runner"]):
            raise UserError(
                f"{runner[0]} cannot run a study, whose stages share out their own work. Leave out "
                "--runner; for more processes, add --params runtime.executor=processes"
            )
        claim()
        config = self._config
        store = config.parameters.runtime.artifacts
        reporting = config.reporting
        # Kedro calls no hook after Ctrl-C, so in a notebook the last run's locks may still be held.
        self._held.close()
        with ExitStack() as stack:
            refusal = (
                f"Another run is working on the study {reporting.name}. Wait for it, or give this "
                "one a name of its own: --params study=NAME"
            )
            stack.enter_context(
                locked(reporting.with_name(f".{reporting.name}.lock"), refusal=refusal)
            )
            # The folder is what keeps the study's work in the store.
            recover(reporting)
            check_study(reporting, RESULTS if "report" in pipeline.all_outputs() else ())
            if "heatmaps" in pipeline.all_outputs():
                check_output(config.prediction, ["predictions.csv", "report.html"])
            reporting.mkdir(exist_ok=True)
            if "cohort" in pipeline.all_outputs():
                remember(config)
            with locked(store.tidying, waiting="Waiting for `asc-kedro store` to finish."):
                self._usage = Usage.of(store.root, config.project, reporting)
                self._asked = stack.enter_context(self._usage.recording())
            stack.callback(stop_workers)
            self._held = stack.pop_all()
        self._results = {}

    @hook_impl
    def after_node_run(self, outputs: dict[str, Any]) -> None:
        self._results.update(outputs)

    @hook_impl
    def on_pipeline_error(self) -> None:
        self._held.close()

    @hook_impl
    def after_pipeline_run(self, run_params: dict[str, Any]) -> None:
        from asc_kedro.hooks.closing import closing_words

        with self._held:
            # MLflow may keep us waiting, and workers hold GPUs.
            stop_workers()
            self._track()
            if {"cohort", "report"} <= self._results.keys():
                self._usage.renew(self._asked)
        words = closing_words(self._results, self._config, run_params)
        scores = self._results.get("new_scores")
        if (
            scores is not None
            and (scores["status"] == "failed").any()
            and not self._config.parameters.cohort.skip_failed
        ):
            raise UserError(words.strip())
        print(words)

    def _track(self) -> None:
        """The results are all published by now, so no fault in MLflow may fail the run."""
        from asc_kedro.hooks.runs import child_runs, study_run
        from asc_kedro.hooks.tracking import record

        config = self._config
        try:
            if runs := child_runs(self._results):
                say(f"MLflow: {record(config.project, study_run(config, self._results), runs)}")
        except (Exception, KeyboardInterrupt) as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            say(
                f"MLflow was not written; the next run will try again. The results are whole. ({cause})"
            )
