"""The two kinds of plain data: settings, which users write, and records, which stages save."""

import json
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PlainSerializer,
    SerializationInfo,
    ValidationInfo,
)

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import atomic

FORMAT = 2


class Settings(BaseModel):
    """The settings of one stage."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )


class Record(BaseModel):
    """A stage's result, saved as JSON. Paths into `store` are saved relative to it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def dumps(self, store: Path | None = None) -> str:
        return json.dumps({"format": FORMAT, **self.model_dump(mode="json", context=store)})

    def write(self, path: Path, store: Path | None = None) -> None:
        with atomic(path) as scratch:
            scratch.write_text(self.dumps(store), encoding="utf-8")

    @classmethod
    def read(cls, path: Path, store: Path | None = None) -> Self:
        content = json.loads(path.read_bytes())
        check_format(content.pop("format"), path)
        return cls.model_validate(content, context=store)


def check_format(found: int, path: Path) -> None:
    """Refuse a file from a later release rather than misread it."""
    if found > FORMAT:
        raise UserError(
            f"{path} has format {found}, but this release reads up to {FORMAT}. Upgrade asc-kedro."
        )


def _relative(path: Path, info: SerializationInfo) -> str:
    return (path.relative_to(info.context) if info.context else path).as_posix()


def _absolute(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context, path) if info.context else path


StoredPath = Annotated[Path, AfterValidator(_absolute), PlainSerializer(_relative)]
