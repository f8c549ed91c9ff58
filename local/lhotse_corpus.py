"""Any corpus that lhotse can prepare, by the name in `corpus.name`."""

import inspect
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from lhotse import CutSet, RecordingSet, SupervisionSet, recipes

from dasr.core.errors import UserError, suggest
from dasr.corpus.lhotse_files import Files, read_manifests
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions

KINDS = {RecordingSet: "recordings", SupervisionSet: "supervisions", CutSet: "cuts"}


def download(folder: Path, options: CorpusOptions) -> Path:
    _function("prepare", options)
    if not hasattr(recipes, f"download_{options.name}"):
        raise UserError(f"lhotse cannot download {options.name}. Give its folder with --corpus-dir.")
    mirror = {"url": options.url, "base_url": options.url} if options.url else {}
    return Path(_call("download", folder, options, mirror) or folder)


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    problems: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        files: Files = {}
        for part, manifest in _leaves(_call("prepare", folder, options, {"output_dir": Path(scratch, "lhotse")})):
            kind = KINDS[type(manifest)]
            manifest.to_file(path := Path(scratch, f"{kind}_{part.replace('/', '_')}.jsonl"))
            files.setdefault(part, {})[kind] = [path]
        # The commands are lhotse's own, such as sph2pipe.
        sets = read_manifests(files, options.model_copy(update={"allow_commands": True}), problems)
    return Corpus(to_manifests(sets, problems), [folder])


def _function(verb: str, options: CorpusOptions) -> Callable[..., Any]:
    names = [name.removeprefix(f"{verb}_") for name in dir(recipes) if name.startswith(f"{verb}_")]
    if options.name not in names:
        wrong = f'lhotse has no corpus "{options.name}"' if options.name else "name one of lhotse's corpora"
        raise UserError(f"corpus.name: {wrong}. {suggest(options.name or '', names)}")
    return getattr(recipes, f"{verb}_{options.name}")


def _call(verb: str, folder: Path, options: CorpusOptions, usual: dict[str, Any]) -> Any:
    """With those of the arguments that it takes."""
    function = _function(verb, options)
    known = inspect.signature(function).parameters
    twin = getattr(recipes, f"download_{options.name}", function)
    every = {*inspect.signature(twin).parameters, *inspect.signature(_function("prepare", options)).parameters}
    for name in options.arguments.keys() - every:
        raise UserError(f'corpus.arguments: {options.name} takes no "{name}". {suggest(name, every)}')
    given = {
        name: yaml.safe_load(value) if isinstance(value, str) else value for name, value in options.arguments.items()
    }
    try:
        return function(folder, **{name: value for name, value in (usual | given).items() if name in known})
    except Exception as error:  # its recipes assert, and raise whatever they meet
        raise UserError(f"lhotse could not {verb} {options.name} in {folder}: {error!r}") from error


def _leaves(result: Any, part: str = "") -> Iterator[tuple[str, Any]]:
    """Recipes return manifests in dictionaries of any depth, or in a tuple."""
    if type(result) in KINDS:
        yield part, result
    elif isinstance(result, Mapping | tuple):
        for key, inner in result.items() if isinstance(result, Mapping) else (("", one) for one in result):
            yield from _leaves(inner, part if key in KINDS.values() else f"{part}_{key}".strip("_"))
