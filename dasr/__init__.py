"""Speech to word and phone lattices to dialogue acts.

import dasr
model = dasr.Model("work/demo/model")
print(model.recognize("hello.wav")[0].act)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dasr.core.errors import UserError
    from dasr.exchange.archive import open_lattices
    from dasr.lang.scoring import score
    from dasr.pipeline.align import align
    from dasr.pipeline.chat import Chat
    from dasr.pipeline.classify import Classifier
    from dasr.pipeline.compare import compare
    from dasr.pipeline.decode_audio import decode_audio
    from dasr.pipeline.emotions import Emotions
    from dasr.pipeline.model import Model
    from dasr.pipeline.recipe import new_recipe
    from dasr.pipeline.runner import run

__version__ = "0.4.0"
__all__ = [
    "Chat",
    "Classifier",
    "Emotions",
    "Model",
    "UserError",
    "align",
    "compare",
    "decode_audio",
    "new_recipe",
    "open_lattices",
    "run",
    "score",
]

_HOMES = {
    "Chat": "pipeline.chat",
    "Classifier": "pipeline.classify",
    "Emotions": "pipeline.emotions",
    "Model": "pipeline.model",
    "UserError": "core.errors",
    "align": "pipeline.align",
    "compare": "pipeline.compare",
    "decode_audio": "pipeline.decode_audio",
    "new_recipe": "pipeline.recipe",
    "open_lattices": "exchange.archive",
    "run": "pipeline.runner",
    "score": "lang.scoring",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `dasr --help` need not wait for NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'dasr' has no attribute '{name}'")
    return getattr(import_module(f"dasr.{_HOMES[name]}"), name)
