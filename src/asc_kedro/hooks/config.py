"""Loading the configuration: checked parameters, and a catalog that knows the study's name."""

import tomllib
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

from kedro.config import OmegaConfigLoader
from kedro.utils import find_kedro_project

from asc_kedro.hooks.parameters import Parameters, read_parameters
from asc_kedro.runtime.errors import UserError

REPORTING = "data/08_reporting"

# Kedro registers its resolvers in a way that omegaconf 2.4 deprecates.
warnings.filterwarnings("ignore", message=".*register_new_resolver.*")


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
        super().__init__(conf_source, env, **{**arguments, "default_run_env": default})

    @cached_property
    def parameters(self) -> Parameters:
        parameters = read_parameters(super().__getitem__("parameters"), self.project)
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
                "store": self.parameters.runtime.store.as_posix(),
                "prediction": self.prediction.as_posix(),
                "reporting": self.reporting.as_posix(),
            }
            self._globals_oc = None
        return super().__getitem__(key)
