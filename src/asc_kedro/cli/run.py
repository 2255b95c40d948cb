"""`kedro run`, with lists in --params and errors that need no traceback."""

import atexit
import copy
import gc
import re
import sys
from typing import Any

import click
import yaml
from kedro.framework.cli.project import run as kedro_run
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from asc_kedro.cli.errors import plain_errors
from asc_kedro.runtime.errors import UserError

LISTS = ("cohort.classes", "cohort.columns.label", "cohort.events", "cohort.covariates")
NAMES = re.compile(
    r"cohort\.(positive|classes|events|covariates|columns\.\w+)|(cohort|predict)\.(clinical_)?sheet"
)
"""The parameters whose values are words of the user's table."""
PLAIN_DOLLAR = re.compile(r"(?<!\\)\$\{(?!\w+:)")
"""A `${` that begins no resolver such as `${globals:root}`, and so is part of a name."""


def parse_params(context: click.Context, option: click.Parameter, text: Any) -> Any:
    """Split at commas only where a key follows, so that a value can be a list."""
    if isinstance(text, dict):
        return text
    items = [item.strip(" ,") for item in re.split(r",\s*(?=[\w.]+\s*=)", text) if item.strip()]
    if wrong := [item for item in items if not re.match(r"[\w.]+\s*=", item)]:
        raise click.BadParameter(f"'{wrong[0]}' is not of the form key=value.")
    params = OmegaConf.create()
    try:
        for key, _, value in (map(str.strip, item.partition("=")) for item in items):
            value = PLAIN_DOLLAR.sub(r"\\${", value)
            if NAMES.fullmatch(key) and value not in ("", "null"):
                OmegaConf.update(params, key, _as_typed(key, value))
            else:
                params.merge_with_dotlist([f"{key}={value}"])
    except (yaml.YAMLError, OmegaConfBaseException) as error:
        raise click.BadParameter(f"a bracket or a quote is not closed in '{text}'.") from error
    return OmegaConf.to_container(params)


def _as_typed(key: str, value: str) -> str | list[str]:
    """YAML would read `yes` as true, `010` as 8 and `-` as a list."""
    if key in LISTS and value.startswith("[") and value.endswith("]"):
        names = re.findall(r"""\s*("[^"]*"|'[^']*'|[^,]+)""", value[1:-1])
        return [_unquoted(name.strip()) for name in names]
    return _unquoted(value)


def _unquoted(value: str) -> str:
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value)


def _skip_last_collection() -> None:
    """Triton, which encoders import, prints a page about leaks if its objects outlive Python."""
    if "triton" not in sys.modules:
        gc.freeze()


def _run(pipeline: str | None, pipelines: list[str], **options: Any) -> Any:
    from kedro.framework.project import pipelines as registered

    # Collections walk the libraries' millions of objects, for seconds while importing and at exit.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    # Kedro deprecates --pipeline, but it is the documented way to run one stage here.
    names = [*pipelines, *([pipeline] if pipeline else [])]
    with plain_errors():
        if unknown := [name for name in names if name not in registered]:
            known = ", ".join(name for name in registered if name != "__default__")
            raise UserError(f"There is no pipeline {unknown[0]}. Choose from: {known}.")
        assert kedro_run.callback
        return kedro_run.callback(pipeline=None, pipelines=names, **options)


def run_command() -> click.Command:
    options = [copy.copy(option) for option in kedro_run.params]
    for option in options:
        if option.name == "params":
            option.callback = parse_params
    return click.Command("run", params=options, callback=_run, help=kedro_run.help)
