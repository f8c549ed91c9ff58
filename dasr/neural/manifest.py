"""neural/neural.json, which says what kind of model its folder holds, and opening any acoustic model by it."""

import shutil
from pathlib import Path
from typing import Any

from dasr.acoustic.interface import Acoustic
from dasr.acoustic.model import GMM_FILE, AcousticModel
from dasr.core.errors import UserError
from dasr.core.files import read_json, sha256, write_json

FOLDER, MANIFEST = "neural", "neural.json"


def write_manifest(folder: Path, kind: str, **settings: Any) -> None:
    """Last, since it holds the checksum of every other file."""
    paths = sorted(path for path in folder.rglob("[!.]*") if path.is_file() and path.name != MANIFEST)
    files = {path.relative_to(folder).as_posix(): sha256(path) for path in paths}
    write_json(folder / MANIFEST, {"kind": kind, "settings": settings, "sha256": files})


def is_neural(folder: Path) -> bool:
    return (folder / FOLDER).is_dir()


def fingerprint(folder: Path) -> str:
    return sha256(folder / FOLDER / MANIFEST if is_neural(folder) else folder / GMM_FILE)


def copy_acoustic(folder: Path, new: Path) -> None:
    new.mkdir(parents=True, exist_ok=True)
    if is_neural(folder):
        shutil.copytree(folder / FOLDER, new / FOLDER)
    else:
        shutil.copyfile(folder / GMM_FILE, new / GMM_FILE)


def load_acoustic(folder: Path, device: str) -> Acoustic:
    """From exp/<model>/model, or from a model folder. Networks are read when they are first needed."""
    if not is_neural(folder):
        return AcousticModel.load(folder / GMM_FILE)
    from dasr.neural.ctc import CtcModel, PretrainedModel
    from dasr.neural.hybrid import HybridModel

    path, kinds = folder / FOLDER / MANIFEST, {one.kind: one for one in (HybridModel, CtcModel, PretrainedModel)}
    try:
        manifest = read_json(path)
        return kinds[manifest["kind"]](folder / FOLDER, device, **manifest["settings"])
    except (LookupError, TypeError, ValueError, OSError) as error:
        raise UserError(f"{path} is missing or damaged: {error!r}") from error
