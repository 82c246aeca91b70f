"""What the reference lists is public: it exists, and the docs use nothing else."""

import ast
import pkgutil
import re
import textwrap
from functools import cache

import griffe
import yaml

from docs_helpers import PAGES, ROOT, blocks, read

PACKAGES = ("dominoes_env", "dominoes_agents")
ALSO_EXPORTED_BY = ("dominoes_agents.one_seat",)


@cache
def source():
    loader = griffe.GriffeLoader(search_paths=[ROOT, ROOT / "agents"])
    for package in PACKAGES:
        loader.load(package)
    return loader.modules_collection


@cache
def listed():
    """Each name in the reference, with the members that it shows."""
    text = "".join(read(page) for page in ROOT.glob("docs/reference/api/*.md"))
    names = {}
    for name, settings in re.findall(r"^::: (\S+)\n((?:    .*\n)*)", text, re.MULTILINE):
        options = yaml.safe_load(textwrap.dedent(settings))["options"] if settings else {}
        hidden = "|".join(pattern.removeprefix("!") for pattern in options.get("filters", ["!^_"]))
        shown = [member for member in source()[name].all_members if not re.search(hidden, member)]
        names[name] = options.get("members", shown) or []
    return names


def is_public(name):
    owner, _, member = name.rpartition(".")
    if owner in ALSO_EXPORTED_BY:
        return is_public(f"dominoes_agents.{member}")
    name_or_module = any(f"{one}.".startswith(f"{name}.") for one in [*listed(), *ALSO_EXPORTED_BY])
    return name_or_module or member in listed().get(owner, ())


def test_all_that_the_reference_lists_exists():
    for name, members in listed().items():
        pkgutil.resolve_name(name)
        assert set(members) - set(source()[name].all_members) == set(), name


def test_the_reference_lists_all_that_its_modules_export():
    modules = {name.rpartition(".")[0] for name in listed()} | set(ALSO_EXPORTED_BY)
    exported = [f"{module}.{name}" for module in modules for name in source()[module].exports or ()]
    assert [name for name in exported if not is_public(name)] == []


def has_member(name, member):
    """Griffe passes over the attributes in `self.a, self.b = ...`, so the source is read too."""
    owner = source()[name]
    return member in owner.all_members or re.search(rf"\bself\.{member}\b", owner.source)


def private_uses(code):
    """Our names in `code` that the reference lacks. Variables are known by their names."""
    classes = {name.rpartition(".")[2].lower(): name for name in listed()}
    classes["envs"] = classes["vectorenv"]
    for node in ast.walk(ast.parse(code)):
        used = []
        if isinstance(node, ast.Import):
            used = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            used = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            used = [ast.unparse(node)] if re.fullmatch(r"[\w.]+", ast.unparse(node)) else []
            owner = classes.get(ast.unparse(node.value).rpartition(".")[2].lower())
            if owner and has_member(owner, node.attr):
                used = [f"{owner}.{node.attr}"]
        yield from (name for name in used if name.startswith(PACKAGES) and not is_public(name))


def test_private_names_are_found():
    code = "from dominoes_env import Game\nfrom dominoes_env.engine import state\ngame.records"
    assert list(private_uses(code)) == ["dominoes_env.engine.state", "dominoes_env.Game.records"]
    assert list(private_uses("learner.critic")) == ["dominoes_agents.learning.Learner.critic"]


def test_the_docs_and_examples_use_public_names_alone():
    code = [(page, block) for page in PAGES for _, block in blocks(page, ("python", "py"))]
    code += [(script, read(script)) for script in ROOT.glob("examples/**/*.py")]
    assert [(path.name, name) for path, text in code for name in private_uses(text)] == []


def test_the_benchmark_jobs_use_public_names_alone_so_that_they_run_on_other_commits():
    assert list(private_uses(read(ROOT / "benchmarks/jobs.py"))) == []


def test_the_text_of_the_docs_names_nothing_private():
    pages = [page for page in PAGES if page.name != "architecture.md"]
    named = re.findall(r"\bdominoes_(?:env|agents)(?:[.:]\w+\b(?!-))+", "".join(map(read, pages)))
    assert {name for name in named if not is_public(name.replace(":", "."))} == set()
