"""Opening a model's acts/, whether it holds detectors or a grammar."""

from pathlib import Path
from typing import TYPE_CHECKING

from dasr.acts.grammar_acts import SETTINGS, GrammarActs
from dasr.core.files import read_json
from dasr.lang.grammar_file import GRAMMAR, read_grammar

if TYPE_CHECKING:
    from dasr.acts.model import ActModel


def load_acts(folder: Path, n_jobs: int = 1, device: str = "cpu") -> "ActModel | GrammarActs | None":
    if (folder / GRAMMAR).exists():
        return GrammarActs(read_grammar(folder / GRAMMAR), float(read_json(folder / SETTINGS)["threshold"]))
    if not folder.is_dir():
        return None
    from dasr.acts.model import ActModel  # SciPy is slow to import

    return ActModel.load(folder, n_jobs, device)
