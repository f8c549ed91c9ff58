import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import dasr

LAYERS = [
    "cli",
    "pipeline",
    "report",
    "dialogue",
    "emotion",
    "acts",
    "decode",
    "exchange",
    "neural",
    "acoustic",
    "search",
    "lattice",
    "lang",
    "features",
    "corpus",
    "cluster",
    "core",
]


def test_imports_run_down_the_layers():
    for path in Path(dasr.__file__).parent.glob("*/*.py"):
        imported = set(re.findall(r"^\s*from dasr\.(\w+)", path.read_text(), re.MULTILINE))
        assert imported <= set(LAYERS[LAYERS.index(path.parent.name) :]), path


def test_no_modules_import_each_other_in_a_circle():
    imports = {}
    for path in Path(dasr.__file__).parent.glob("*/*.py"):
        nodes = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        named = {f"{node.module}.{alias.name}" for node in nodes for alias in node.names}
        imports[f"dasr.{path.parent.name}.{path.stem}"] = named | {node.module for node in nodes}
    assert set(TopologicalSorter(imports).static_order()) >= imports.keys()  # a circle raises CycleError
