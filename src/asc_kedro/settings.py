"""Kedro's settings for the project."""

from asc_kedro.hooks.browsing import StudyContext
from asc_kedro.hooks.config import StudyConfigLoader
from asc_kedro.hooks.study import StudyHooks

HOOKS = (StudyHooks(),)
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry",)
CONFIG_LOADER_CLASS = StudyConfigLoader
CONTEXT_CLASS = StudyContext
