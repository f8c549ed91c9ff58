"""Finding a recipe's files: its own first, then those that come with dasr."""

import importlib.util
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Self

from dasr.core.errors import UserError, suggest
from dasr.core.files import new_folder

STEP_FILES = "[0-9][0-9]_*.py"


def resource(name: str) -> Path:
    """conf, local, recipes or steps: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / name if (package / name).is_dir() else package.parent / name


def load_script(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"dasr_script_{path.parent.name}_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@dataclass(frozen=True)
class Recipe:
    folder: Path

    @classmethod
    def find(cls, name: str) -> Self:
        """A built-in recipe's name, or a folder that holds recipe.yaml."""
        known = {path.parent.name: path.parent for path in resource("recipes").glob("*/recipe.yaml")}
        folder = known.get(name, Path(name))
        if (folder / "recipe.yaml").is_file():
            return cls(folder.resolve())
        if folder.is_dir():
            raise UserError(f"{folder} is not a recipe: it has no recipe.yaml. For a corpus, use --corpus-dir.")
        hint = f"If it is one of lhotse's corpora, use --recipe lhotse --set corpus.name={name}." * name.isidentifier()
        raise UserError(f'There is no recipe "{name}". {suggest(name, known)} {hint}'.strip())

    @property
    def name(self) -> str:
        return self.folder.name

    def step_files(self) -> list[Path]:
        files = {path.name: path for folder in (resource("steps"), self.folder) for path in folder.glob(STEP_FILES)}
        return [files[name] for name in sorted(files)]

    def reader_file(self, name: str) -> Path:
        files = {path.stem: path for folder in (resource("local"), self.folder) for path in folder.glob("[a-z]*.py")}
        if name not in files:
            raise UserError(f'corpus.reader: there is no reader "{name}". {suggest(name, files)}')
        return files[name]


def new_recipe(folder: Path | str, steps: Sequence[str] = ()) -> list[Path]:
    """Makes a recipe folder to start from, with a copy of each of the `steps` to edit. Returns its files."""
    known = {path.stem: path for path in resource("steps").glob(STEP_FILES)}
    names = [name.removesuffix(".py") for name in steps]
    for name in set(names) - known.keys():
        raise UserError(f'There is no step "{name}". {suggest(name, known)}')
    files = [*sorted(resource("conf").glob("new_recipe/*.*")), *(known[name] for name in names)]
    with new_folder(Path(folder)) as staging:
        for path in files:
            shutil.copyfile(path, staging / path.name)
    return [Path(folder, path.name) for path in files]
