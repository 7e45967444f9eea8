"""Imports point one way: a module may import only those ahead of it in docs/architecture.md."""

import ast
import re

from support import ROOT

PACKAGE = ROOT / "gcnasm_wait"
# The command reads code objects, and `fix --verify` judges by them.
EXCEPTIONS = {("commands", "integrations"), ("pipeline", "integrations")}


def layers():
    page = (ROOT / "docs/architecture.md").read_text()
    table = page[page.index("## Layout") : page.index("## Invariants")]
    cells = re.findall(r"^\| (`.*?) \|", table, re.M)
    return [name.removesuffix(".py").rstrip("/") for cell in cells for name in re.findall(r"`(.*?)`", cell)]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gcnasm_wait"):
            parts = node.module.split(".")[1:2] or [alias.name for alias in node.names]
            yield from (part if part in layers() else "__init__" for part in parts)


def test_every_module_is_on_the_page():
    present = {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")}
    assert present == set(layers())


def test_imports_point_upward():
    order = layers()
    downward = {
        (own, other)
        for path in PACKAGE.rglob("*.py")
        for own in [path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for other in imported(path)
        if order.index(other) > order.index(own)
    }
    assert downward == EXCEPTIONS
