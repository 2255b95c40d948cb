import re
import runpy
from pathlib import Path

import nbclient
import nbformat
import yaml
from omegaconf import OmegaConf

from asc_kedro.cli.run import parse_params
from tests.support import TINY_STUDY, kedro, new_project

ROOT = Path(__file__).parents[1]


def executed(path, **replacements):
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        for old, new in replacements.items():
            cell.source = cell.source.replace(old, new)
    nbclient.execute(notebook, cwd=path.parent)
    return str([cell.get("outputs") for cell in notebook.cells])


def test_the_parameter_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs/parameters.py"))["reference"]()
    assert page == (ROOT / "docs/parameters.md").read_text(encoding="utf-8")


def test_the_tour_runs_on_a_finished_study(tmp_path):
    demo = new_project(tmp_path) / "conf/demo/parameters.yml"
    small = parse_params(None, None, f"{TINY_STUDY},cohort.demo.slides=20,search.trials=2")
    demo.write_text(
        yaml.safe_dump(OmegaConf.to_container(OmegaConf.merge(OmegaConf.load(demo), small)))
    )
    assert "synthetic" in kedro(tmp_path)
    outputs = executed(tmp_path / "notebooks/tour.ipynb")
    assert "score_tumor" in outputs and "image/png" in outputs


def test_the_library_notebook_runs_without_kedro(tmp_path):
    path = new_project(tmp_path) / "notebooks/library.ipynb"
    assert "score_tumor" in executed(path)


def test_every_link_in_the_manual_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            file = page.parent / (name or page.name)
            if not file.exists() or (anchor and anchor not in anchors(file)):
                broken.append((page.name, link))
    assert not broken
