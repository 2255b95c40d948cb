"""Kedro's settings for the project."""

from asc_kedro.hooks.config import StudyConfigLoader
from asc_kedro.hooks.study import StudyHooks

HOOKS = (StudyHooks(),)
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry",)
CONFIG_LOADER_CLASS = StudyConfigLoader
CONFIG_LOADER_ARGS = {"base_env": "base", "merge_strategy": {"parameters": "soft"}}
