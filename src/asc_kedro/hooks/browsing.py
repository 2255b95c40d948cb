"""Which study `kedro viz run` and notebooks open: by default the project's latest."""

from pathlib import Path
from typing import Any

from kedro.framework.context import KedroContext

from asc_kedro.hooks.config import REPORTING, StudyConfigLoader
from asc_kedro.runtime.errors import listing
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.records import Record

COHORTS, COMMAND = "data/01_raw", "command.json"


class Command(Record):
    """The environment and the --params of a study's last run."""

    env: str | None = None
    params: dict[str, Any] = {}  # noqa: RUF012


def remember(config: StudyConfigLoader) -> None:
    command = Command(env=config.env, params=config.runtime_params)
    command.write(config.project / COHORTS / config.parameters.study / COMMAND)


def studies_in(project: Path) -> list[str]:
    """Name the studies that have begun: the finished ones first, and of those the latest."""

    def rank(folder: Path) -> tuple[bool, int]:
        finished = (project / REPORTING / folder.name / "report.html").exists()
        return finished, (folder / "cohort.json").stat().st_mtime_ns

    begun = (cohort.parent for cohort in (project / COHORTS).glob("*/cohort.json"))
    return [folder.name for folder in sorted(begun, key=rank, reverse=True)]


class StudyContext(KedroContext):
    """A run builds its catalog without this property, so it never turns to another study."""

    @property
    def catalog(self) -> Any:
        config = self.config_loader
        assert isinstance(config, StudyConfigLoader)
        studies, typed = studies_in(config.project), config.runtime_params
        name = config.parameters.study if typed or self.env or not studies else studies[0]
        say(_choices(name, studies))
        command = config.project / COHORTS / name / COMMAND
        if name not in studies or self.env or typed.keys() - {"study"}:
            return super().catalog
        last = Command.read(command) if command.exists() else Command()
        params: Any = last.params | {"study": name}
        loader = StudyConfigLoader(str(config.conf_source), last.env, runtime_params=params)
        return KedroContext(
            self.project_path, loader, last.env, self._package_name, self._hook_manager, params
        ).catalog


def _choices(name: str, studies: list[str]) -> str:
    if not studies:
        return "This project has no study yet, so there are no results to show. Run `kedro run`."
    words = f"Showing the study {name}." if name in studies else f"There is no study {name}."
    if others := [study for study in studies if study != name]:
        words += f"\nTo open one of these, give --params study=NAME:\n{listing(others)}"
    return words
