"""What the docs and the source say of each other is true. `make docs` checks the links."""

import re
import tomllib

import yaml

from docs_helpers import ROOT, read


def test_the_source_points_to_pages_that_exist():
    folders = ("dominoes_env", "agents", "benchmarks", "examples", "tests")
    text = "".join(read(path) for folder in folders for path in (ROOT / folder).rglob("*.py"))
    pages = set(re.findall(r"\bdocs/[\w/]+\.md", text))
    assert pages
    assert [page for page in pages if not (ROOT / page).is_file()] == []


def test_the_readmes_intervals_are_those_of_the_results_pages():
    results = "".join(read(page) for page in ROOT.glob("docs/results/*.md"))
    figures = re.findall(r"[\d.]+%? \[[\d.]+, [\d.]+\]", read(ROOT / "README.md"))
    assert figures
    assert [figure for figure in figures if figure not in results] == []


def test_the_citation_has_the_projects_version():
    version = tomllib.loads(read(ROOT / "pyproject.toml"))["project"]["version"]
    assert yaml.safe_load(read(ROOT / "CITATION.cff"))["version"] == version
