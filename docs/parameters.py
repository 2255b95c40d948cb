"""Write parameters.md from the settings classes: python docs/parameters.py"""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from asc_kedro.hooks.parameters import Parameters

INTRODUCTION = """\
# Parameters

Set a parameter in `conf/<environment>/parameters.yml`, or on the command line:

```
kedro run --env=study --params "cohort.table=slides.csv,augment.operations=[Hue,Eosin]"
```

Relative paths start at the project folder. The demo and the public benchmarks override some of these
defaults in their own `parameters.yml`. This page is made by `python docs/parameters.py`.
"""


def meanings(model: type[BaseModel]) -> dict[str, str]:
    """Read the docstring below each field, also in the classes that the model extends."""
    classes = [own for own in model.__mro__ if own.__module__.startswith("asc_kedro")]
    return {
        field.target.id: below.value.value
        for own in classes
        for field, below in pairwise(ast.parse(inspect.getsource(own)).body[0].body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def rows(model: type[BaseModel], prefix: str) -> Iterator[str]:
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from rows(type(field.default), f"{prefix}{name}.") if prefix else ()
            continue
        default = str(to_jsonable_python(field.default)).replace("'", "")
        default = {"None": "", "True": "true", "False": "false"}.get(default, default)
        kinds = [field.annotation, *get_args(field.annotation)]
        choices = [
            f"`{each}`" for kind in kinds if get_origin(kind) is Literal for each in get_args(kind)
        ]
        words = [
            meanings(model)[name],
            f"Choices: {', '.join(choices)}." * (1 < len(choices) < 9),
        ]
        yield f"| `{prefix}{name}` | {default and f'`{default}`'} | {' '.join(words).strip()} |"


def reference() -> str:
    groups = {
        name: type(field.default)
        for name, field in Parameters.model_fields.items()
        if name != "study"
    }
    lines = [INTRODUCTION]
    for prefix, model in {
        "": Parameters,
        **{f"{name}.": model for name, model in groups.items()},
    }.items():
        lines += [
            f"## {model.__doc__.rstrip('.')}\n",
            "| Key | Default | Meaning |",
            "| --- | --- | --- |",
        ]
        lines += [*rows(model, prefix), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference(), encoding="utf-8")
