import shlex
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from asc_kedro.cli.init import init
from asc_kedro.cli.run import parse_params
from asc_kedro.hooks.closing import closing_words
from asc_kedro.hooks.config import StudyConfigLoader
from asc_kedro.runtime.errors import UserError


@pytest.fixture
def project(tmp_path):
    tables = [tmp_path / "${x} [1].csv", tmp_path / "clinical.csv"]
    for table in tables:
        table.touch()
    arguments = [tmp_path / "study [v2]", "--table", tables[0], "--clinical", tables[1]]
    assert CliRunner().invoke(init, list(map(str, arguments))).exit_code == 0
    return arguments[0]


def parameters(project, typed=""):
    params = parse_params(None, None, typed)
    loader = StudyConfigLoader(str(project / "conf"), runtime_params=params)
    return loader.parameters


def test_init_keeps_the_users_files(tmp_path):
    (tmp_path / ".gitignore").write_text("secrets\n/data/")
    (tmp_path / ".telemetry").write_text("consent: true")
    CliRunner().invoke(init, [str(tmp_path)])
    lines = (tmp_path / ".gitignore").read_text().split()
    assert lines == ["secrets", "/data/", "/mlflow.db*", "/mlruns/", "/.viz/"]
    assert (tmp_path / ".telemetry").read_text() == "consent: true"


def test_init_refuses_a_second_table(tmp_path):
    result = CliRunner().invoke(init, [str(tmp_path / "new"), *["--table", __file__] * 2])
    assert "--clinical" in result.output and not (tmp_path / "new").exists()


def test_paths_are_taken_as_typed(project):
    read = parameters(project, "cohort.folder=/a/${x}/b")
    assert read.cohort.table == project.with_name("${x} [1].csv")
    assert read.cohort.folder == Path("/a/${x}/b")
    (project / "conf/study/parameters.yml").write_text("cohort:\n  table: ${x}.csv\n")
    with pytest.raises(UserError, match=r"cohort\.table cannot be read"):
        parameters(project)


@pytest.mark.parametrize("word", ["yes", "No", "+", "-", "010", "1.50", "None", "1: Recurred"])
def test_a_tables_words_are_taken_as_typed(project, word):
    cohort = parameters(project, f"cohort.positive={word},cohort.classes=['a, b', {word}]").cohort
    assert (cohort.positive, cohort.classes) == (word, ("a, b", word))
    cohort = parameters(project, f"cohort.events=[{word}],cohort.covariates={word}").cohort
    assert cohort.events == cohort.covariates == (word,)


def test_the_studys_clinical_table_does_not_label_other_slides(project):
    assert parameters(project, "predict.slides=new.csv").predict.clinical is None
    typed = parameters(project, "predict.slides=new.csv,cohort.clinical=theirs.csv")
    assert typed.predict.clinical == project / "theirs.csv"
    same = parameters(project, "predict.slides='../${x} [1].csv'")
    assert same.predict.clinical == project.with_name("clinical.csv")


def test_an_older_project_gets_the_datasets_that_it_lacks_and_keeps_its_own(project):
    file = project / "conf/base/catalog.yml"
    whole = StudyConfigLoader(str(project / "conf"))["catalog"]
    older = yaml.safe_load(file.read_text())
    del older["to_label"]
    older["trials"]["publish"] = "mine.csv"
    file.write_text(yaml.safe_dump(older))
    catalog = StudyConfigLoader(str(project / "conf"))["catalog"]
    assert catalog == whole | {"trials": whole["trials"] | {"publish": "mine.csv"}}


def test_the_printed_next_command_has_the_parameters_as_typed(project):
    typed = parse_params(None, None, "cohort.covariates=[âge,'Größe, cm'],mil.seeds=2")
    config = StudyConfigLoader(str(project / "conf"), runtime_params=typed)
    words = closing_words({}, config, {"env": None, "runtime_params": typed})
    assert parse_params(None, None, shlex.split(words.splitlines()[-1])[-1]) == typed
