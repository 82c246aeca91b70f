"""What the reference lists is public: it has all that was released, and the docs use no more."""

import ast
import inspect
import pkgutil
import re
import textwrap
from functools import cache

import griffe
import pytest
import yaml

from docs_helpers import PAGES, ROOT, blocks, read
from dominoes_agents import cli

PACKAGES = ("dominoes_env", "dominoes_agents")
ALSO_EXPORTED_BY = ("dominoes_agents.one_seat",)
RELEASED = [
    line for line in read(ROOT / "tests/docs/released.txt").splitlines() if line and line[0] != "#"
]
NAMES = dict(
    re.match(r"([\w.]+)(.*)", line).groups() for line in RELEASED if line.startswith(PACKAGES)
)
FLAGS = {words[1]: words[2:] for words in map(str.split, RELEASED) if words[0] == "dominoes-rl"}


@cache
def source():
    extensions = griffe.load_extensions(f"{ROOT}/docs/hooks.py:AssignedTogether")
    loader = griffe.GriffeLoader(extensions=extensions, search_paths=[ROOT, ROOT / "agents"])
    for package in PACKAGES:
        loader.load(package)
    return loader.modules_collection


@cache
def listed():
    """Each name in the reference, with the members that it shows."""
    text = "".join(read(page) for page in ROOT.glob("docs/reference/api/*.md"))
    names = {}
    for name, settings in re.findall(r"^::: (\S+)\n((?:    .*\n)*)", text, re.MULTILINE):
        if settings:
            names[name] = yaml.safe_load(textwrap.dedent(settings))["options"]["members"]
        else:
            names[name] = [member for member in source()[name].all_members if member[0] != "_"]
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


def test_the_reference_lists_all_that_was_released():
    assert [name for name in NAMES if not is_public(name)] == []


def test_the_reference_lists_all_that_its_modules_export():
    modules = {name.rpartition(".")[0] for name in listed()} | set(ALSO_EXPORTED_BY)
    exported = [f"{module}.{name}" for module in modules for name in source()[module].exports or ()]
    assert [name for name in exported if not is_public(name)] == []


def takes_the_calls_of(now, released):
    """Whether every call that fitted the released parameters means the same today."""
    then = ast.parse(f"def f{released}: ...").body[0].args
    positional = [one.arg for one in then.posonlyargs + then.args]
    keywords = zip(then.kwonlyargs, then.kw_defaults, strict=True)
    required = positional[: len(positional) - len(then.defaults)]
    required_keywords = [one.arg for one, default in keywords if default is None]
    try:
        now.bind(*required, **dict.fromkeys(required_keywords))
        now.bind(*positional, **dict.fromkeys(one.arg for one in then.kwonlyargs))
    except TypeError:
        return False
    return list(now.parameters)[: len(positional)] == positional


def test_released_functions_take_their_released_arguments():
    now = {name: inspect.signature(pkgutil.resolve_name(name)) for name in NAMES if NAMES[name]}
    assert [name for name in now if not takes_the_calls_of(now[name], NAMES[name])] == []


@pytest.mark.parametrize(
    ("now", "fits"),
    [
        (lambda a, b=0, c=0, *, d=0, e=0: 0, True),
        (lambda a, b=0, **options: 0, True),
        (lambda a, b=0: 0, False),
        (lambda a, b, *, d=0: 0, False),
        (lambda a, c=0, b=0, *, d=0: 0, False),
        (lambda a, b=0, *, d=0, e: 0, False),
    ],
)
def test_a_lost_moved_or_newly_required_parameter_is_found(now, fits):
    assert takes_the_calls_of(inspect.signature(now), "(a, b=..., *, d=...)") == fits


@pytest.mark.parametrize("command", FLAGS)
def test_commands_take_their_released_flags(command, capsys):
    with pytest.raises(SystemExit):
        cli.main([command, "--help"])
    assert set(FLAGS[command]) - set(re.findall(r"--[\w-]+", capsys.readouterr().out)) == set()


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
            if owner and node.attr in source()[owner].all_members:
                used = [f"{owner}.{node.attr}"]
        yield from (name for name in used if name.startswith(PACKAGES) and not is_public(name))


def test_private_names_are_found():
    code = "from dominoes_env import Game\nfrom dominoes_env.engine import api\ngame.records"
    assert list(private_uses(code)) == ["dominoes_env.engine.api", "dominoes_env.Game.records"]


def test_the_docs_and_examples_use_public_names_alone():
    code = [(page, block) for page in PAGES for _, block in blocks(page, ("python", "py"))]
    code += [(script, read(script)) for script in ROOT.glob("examples/**/*.py")]
    assert [(path.name, name) for path, text in code for name in private_uses(text)] == []


def test_the_text_of_the_docs_names_nothing_private():
    pages = [page for page in PAGES if page.name != "architecture.md"]
    named = re.findall(r"\bdominoes_(?:env|agents)(?:[.:]\w+\b(?!-))+", "".join(map(read, pages)))
    assert {name for name in named if not is_public(name.replace(":", "."))} == set()
