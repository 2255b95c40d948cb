"""All of a study's parameters, checked before anything runs."""

from difflib import get_close_matches
from os.path import normpath
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from asc_kedro.augment.settings import AugmentSettings, CorruptionSettings
from asc_kedro.cohort.settings import BudgetSettings, CohortSettings
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.mil.settings import MilSettings
from asc_kedro.model.settings import FinalSettings, PredictSettings
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.files import file_name
from asc_kedro.runtime.records import Settings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.search.settings import SearchSettings
from asc_kedro.slides.annotations.settings import AnnotationSettings
from asc_kedro.slides.settings import TileSettings
from asc_kedro.suggest.settings import SuggestSettings


class Parameters(Settings):
    """The study."""

    study: str = ""
    """Names the study's folders. By default, made from the table's path, and from the backbone if you chose one."""
    cohort: CohortSettings = CohortSettings()
    tiles: TileSettings = TileSettings()
    annotations: AnnotationSettings = AnnotationSettings()
    augment: AugmentSettings = AugmentSettings()
    corruption: CorruptionSettings = CorruptionSettings()
    backbone: BackboneSettings = BackboneSettings()
    mil: MilSettings = MilSettings()
    search: SearchSettings = SearchSettings()
    inc: IncSettings = IncSettings()
    final: FinalSettings = FinalSettings()
    predict: PredictSettings = PredictSettings()
    suggest: SuggestSettings = SuggestSettings()
    budget: BudgetSettings = BudgetSettings()
    runtime: Runtime = Runtime()


def read_parameters(raw: dict[str, Any], project: Path) -> Parameters:
    """Check the parameters, anchor their paths in the project folder, and name the study."""
    try:
        parameters = _anchored(Parameters.model_validate(raw), project)
    except ValidationError as error:
        problems = list(dict.fromkeys(map(_explain, error.errors())))
        raise UserError(f"Some parameters are wrong:\n{listing(problems)}") from None
    parameters.final.check_names([*parameters.mil.names, *parameters.inc.names])
    cohort = parameters.cohort
    if (
        cohort.layout == "demo"
        and (cohort.table or cohort.folder)
        and not parameters.predict.slides
    ):
        raise UserError(
            "A cohort is given, but this is the demo, whose small settings do not suit real slides. "
            "Add --env=study."
        )
    if parameters.study and parameters.study != file_name(parameters.study):
        raise UserError(f"study names a folder, so it must be plain: {file_name(parameters.study)}")
    return parameters.model_copy(update={"study": parameters.study or _name(parameters)})


def _name(parameters: Parameters) -> str:
    cohort, backbone = parameters.cohort, parameters.backbone
    models = [backbone.model, *backbone.others]
    source = cohort.table or cohort.folder
    words = [source.parent.name, source.stem] if source else [cohort.layout]
    words += [cohort.layout] if source and cohort.layout != "table" else []
    words += ["corrupted"] if parameters.corruption.test else []
    # The table is not read yet, and if it brings features the default encoder is never used.
    if backbone.model_dump(include={"model", "others", "method"}, exclude_defaults=True):
        words += ["+".join(Path(model).name for model in models), backbone.method]
    # Two folders of the same name, each with a slides.csv, are still two cohorts.
    parts = filter(None, (cohort.sheet, cohort.clinical, cohort.clinical_sheet))
    asked = filter(None, (cohort.task, cohort.covariates))
    # Unnamed time and event columns are left out, so that a study keeps the name it has.
    columns = {role: name for role, name in cohort.columns if name or role not in ("time", "event")}
    unique = digest([cohort.table, cohort.folder, columns, *models, *parts, *asked])[:6]
    return "-".join([*(file_name(word)[:40] for word in words), unique])


def _anchored[Model: BaseModel](settings: Model, project: Path) -> Model:
    changes: dict[str, object] = {}
    for name, value in settings:
        if isinstance(value, Path):
            changes[name] = Path(normpath(project / value.expanduser()))
        elif isinstance(value, BaseModel):
            changes[name] = _anchored(value, project)
    return settings.model_copy(update=changes)


def _explain(error: ErrorDetails) -> str:
    known = _keys(Parameters)
    path = [str(part) for part in error["loc"]]
    key = ".".join(path)
    if error["type"] == "extra_forbidden":
        typed = (
            f"{key}.{next(iter(error['input']), '')}" if isinstance(error["input"], dict) else key
        )
        close = [each for each in known if each.endswith(f".{typed}")]
        close = close or get_close_matches(typed, known, n=1)
        return f"{typed} is not a parameter." + (f" Did you mean {close[0]}?" if close else "")
    while len(path) > 1 and ".".join(path) not in known:
        path.pop()
    cause = error["msg"].removeprefix("Value error, ")
    if error["type"] == "value_error":
        return f"{'.'.join(path)}: {cause}."
    return f"{'.'.join(path)} is {error['input']!r}. {cause}."


def _keys(model: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        keys.append(name)
        if isinstance(field.default, BaseModel):
            keys += [f"{name}.{inner}" for inner in _keys(type(field.default))]
    return keys
