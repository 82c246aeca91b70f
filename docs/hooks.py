"""What the site needs beyond its pages: hooks for MkDocs, and an extension for Griffe."""

import dataclasses
import json
import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
FROM_THE_ROOT = {"README.md": "index.md"} | {
    name: name for name in ("CHANGELOG.md", "CONTRIBUTING.md", "CITATION.cff")
}
PUBLIC_ALIASES = ("Array",)
_COMPOUNDS = griffe.ExprSubscript, griffe.ExprBinOp, griffe.ExprTuple, griffe.ExprList


def on_files(files, config):
    """Add the files at the top of the repository. The README is the home page."""
    for source, page in FROM_THE_ROOT.items():
        text = (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](")
        files.append(File.generated(config, page, content=text))


def on_post_build(config):
    """Tag each class and function with its short name, so that a search for it puts it first.

    This runs after the search plugin writes its index, and before the offline plugin copies it.
    """
    pages = Path(config.docs_dir).glob("reference/api/*.md")
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    listed = set(re.findall(r"^::: (\S+)", text, re.MULTILINE))
    file = Path(config.site_dir, "search", "search_index.json")
    index = json.loads(file.read_text(encoding="utf-8"))
    for entry in index["docs"]:
        if (anchor := entry["location"].partition("#")[2]) in listed:
            entry["tags"] = [anchor.rpartition(".")[2]]
            # A long signature would fill the whole list of results.
            entry["text"] = re.sub("<pre>.*?</pre>", "", entry["text"], count=1, flags=re.DOTALL)
    file.write_text(json.dumps(index), encoding="utf-8")


def _private_value(name, modules):
    """What a name in a signature stands for, if it is one of our own aliases or constants."""
    if not name.canonical_path.startswith("dominoes_") or name.name in PUBLIC_ALIASES:
        return None
    found = modules[name.canonical_path]
    is_plain = found.is_attribute and not isinstance(found.value, griffe.ExprCall)
    return found.value if is_plain else None


def _spelt_out(part, modules):
    """A part of a signature with our aliases replaced, and without `Annotated`'s metadata."""
    if isinstance(part, list):
        return [_spelt_out(one, modules) for one in part]
    if isinstance(part, griffe.ExprName):
        value = _private_value(part, modules)
        return part if value is None else _spelt_out(value, modules)
    if isinstance(part, griffe.ExprSubscript) and part.canonical_path == "typing.Annotated":
        return _spelt_out(part.slice.elements[0], modules)
    if isinstance(part, _COMPOUNDS):
        inner = {one.name: getattr(part, one.name) for one in dataclasses.fields(part)}
        return type(part)(**{name: _spelt_out(one, modules) for name, one in inner.items()})
    return part


class PlainSignatures(griffe.Extension):
    """Shows `Literal["match", "round"]` for `Episode`, and `1000` for `USUAL_MATCHES`.

    The reference does not list such names, so a reader could not look them up.
    """

    def on_attribute(self, *, attr, loader, **_):
        attr.annotation = _spelt_out(attr.annotation, loader.modules_collection)

    def on_function(self, *, func, loader, **_):
        modules = loader.modules_collection
        public = [one for one in func.parameters if not one.name.startswith("_")]
        for parameter in public:
            parameter.annotation = _spelt_out(parameter.annotation, modules)
            parameter.default = _spelt_out(parameter.default, modules)
        func.parameters = griffe.Parameters(*public)
        func.returns = _spelt_out(func.returns, modules)
