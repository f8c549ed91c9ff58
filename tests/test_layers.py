import re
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
