"""What the site needs beyond its pages: a hook for MkDocs, and an extension for Griffe."""

import ast
from pathlib import Path

import griffe
from mkdocs.structure.files import File

README = Path(__file__).parents[1] / "README.md"


def on_files(files, config):
    """The README is the home page."""
    text = README.read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=text))


class AssignedTogether(griffe.Extension):
    """Finds the attributes in `self.a, self.b = ...`, which Griffe passes over."""

    def on_class_members(self, *, node, cls, **_):
        for target in ast.walk(node):
            assigned = isinstance(target, ast.Attribute) and isinstance(target.ctx, ast.Store)
            if assigned and ast.unparse(target.value) == "self" and target.attr not in cls.members:
                cls.set_member(target.attr, griffe.Attribute(target.attr, lineno=target.lineno))
