"""Loading the configuration: checked parameters, and a catalog that knows the study's name."""

import glob
import tomllib
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

from fsspec.implementations.local import LocalFileSystem
from kedro.config import OmegaConfigLoader
from kedro.utils import find_kedro_project
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from asc_kedro.hooks.parameters import Parameters, read_parameters
from asc_kedro.hooks.template import TEMPLATE
from asc_kedro.hooks.text import literal
from asc_kedro.runtime.errors import UserError

REPORTING = "data/08_reporting"

# Kedro registers its resolvers in a way that omegaconf 2.4 deprecates.
warnings.filterwarnings("ignore", message=".*register_new_resolver.*")


class _ConfFiles(LocalFileSystem):
    """Kedro makes the conf folder's path part of a pattern, in which brackets mean something else."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = Path(folder).as_posix()

    def glob(self, path: str, **arguments: Any) -> list[str]:
        pattern = path.removeprefix(self._folder)
        return glob.glob(glob.escape(self._folder) + pattern, recursive=True)  # noqa: PTH207


class StudyConfigLoader(OmegaConfigLoader):
    """The default environment is `default_env` under `[tool.asc_kedro]` in pyproject.toml."""

    def __init__(self, conf_source: str, env: str | None = None, **arguments: Any) -> None:
        source = Path(conf_source).absolute()
        self.project = find_kedro_project(source) or find_kedro_project(Path.cwd()) or Path.cwd()
        tools = tomllib.loads((self.project / "pyproject.toml").read_text(encoding="utf-8"))["tool"]
        default = tools.get("asc_kedro", {}).get("default_env", "demo")
        if source.is_dir() and not (source / (env or default)).is_dir():
            names = ", ".join(sorted(path.name for path in source.iterdir() if path.is_dir()))
            raise UserError(f"There is no environment {env or default}. Choose from: {names}.")
        arguments |= {"base_env": "base", "merge_strategy": {"parameters": "soft"}}
        super().__init__(conf_source, env, **{**arguments, "default_run_env": default})

    def _initialise_filesystem_and_protocol(self, conf_source: str) -> tuple[Any, str]:  # type: ignore[override]
        files, protocol = super()._initialise_filesystem_and_protocol(conf_source)
        return _ConfFiles(conf_source) if protocol == "file" else files, protocol

    @cached_property
    def parameters(self) -> Parameters:
        try:
            raw = super().__getitem__("parameters")
        except OmegaConfBaseException as error:
            raise UserError(
                f"The parameter {error.full_key} cannot be read: {str(error).splitlines()[0]}. If "
                "${ is part of a name, write it as \\${"
            ) from None
        parameters = _for_prediction(read_parameters(raw, self.project), self.runtime_params)
        model = parameters.predict.model
        if (
            model
            and model.parents[1:2] == (self.project / REPORTING,)
            and "study" not in self.runtime_params
        ):
            return parameters.model_copy(update={"study": model.parent.name})
        return parameters

    @property
    def reporting(self) -> Path:
        return self.project / REPORTING / self.parameters.study

    @property
    def prediction(self) -> Path:
        return self.parameters.predict.output or self.reporting / "prediction"

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key == "parameters":
            return self.parameters.model_dump(mode="json")
        if key == "catalog":
            self["globals"] = {
                **self._globals,
                "study": self.parameters.study,
                "store": literal(self.parameters.runtime.store.as_posix()),
                "prediction": literal(self.prediction.as_posix()),
                "reporting": literal(self.reporting.as_posix()),
            }
            self._globals_oc = None
            return _shipped_catalog() | super().__getitem__(key)
        return super().__getitem__(key)


def _shipped_catalog() -> dict[str, Any]:
    """Give this release's entries, some of which a project that an earlier one made lacks."""
    catalog: Any = OmegaConf.to_object(OmegaConf.load(TEMPLATE / "conf/base/catalog.yml"))
    return {name: entry for name, entry in catalog.items() if not name.startswith("_")}


def _for_prediction(parameters: Parameters, typed: dict[str, Any]) -> Parameters:
    """Let `cohort.sheet` and its like speak of the new slides only where they cannot be the study's.

    Joined to another hospital's table, the study's clinical table would label the wrong patients.
    """
    cohort, predict = parameters.cohort, parameters.predict
    keys = {"sheet", "clinical", "clinical_sheet"}
    if cohort.table not in (None, predict.slides):
        typed_keys = typed.get("cohort", {}).keys()
        keys &= set() if "table" in typed_keys else typed_keys
    taken = {key: getattr(cohort, key) for key in keys if not getattr(predict, key)}
    return parameters.model_copy(update={"predict": predict.model_copy(update=taken)})
