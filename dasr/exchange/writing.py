"""Writing an archive: to standard output, to one file, or to a folder that describes itself."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dasr.core.errors import UserError
from dasr.core.files import compress, file_name, new_folder, replacing
from dasr.exchange.description import ID_FILES
from dasr.exchange.formats import FORMATS, Content, Format, Settings
from dasr.exchange.source import STANDARD
from dasr.exchange.stream import Stream
from dasr.lattice.bundle import Bundle
from dasr.lattice.lattice import Weights


def write_archive(archive: Stream, out: Path | str, name: str, settings: Settings) -> None:
    """`out` is a folder if it is one already, or ends in a slash, or the format holds one lattice to a file."""
    form, path = FORMATS[name], Path(out)
    if str(out) == STANDARD and not form.streams:
        raise UserError(f"The {name} format holds one utterance to a file. Give a folder with -o.")
    if str(out) != STANDARD and (
        path.is_dir() or str(out).endswith("/") or not (form.streams or path.suffix == form.suffix)
    ):
        with new_folder(path) as folder:
            _write_folder(archive, folder, name, settings)
        return

    def render(bundle: Bundle) -> tuple[int, Content]:
        if form.numbered and not (symbols := archive.description.symbols).file and len(symbols) > 1:
            raise UserError(
                f"the {name} format has numbers for words. Give a table with --symbols, or write a folder "
                "(-o NAME/), which gets a table of its own."
            )
        content = _render(archive, bundle, form, settings)
        return len(bundle.keys), compress(content) if path.suffix == ".gz" else content

    def parts() -> Iterator[Content]:
        total = 0
        for count, content in archive.map_bundles(render):
            if (total := total + count) > 1 and not form.streams:
                raise UserError(f"The {name} format holds one utterance to a file. Give a folder in place of {out}.")
            yield content

    if str(out) == STANDARD:
        sys.stdout.buffer.writelines(parts())
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # a pipe or a device, which cannot be replaced
        with path.open("wb") as file:
            file.writelines(parts())
    else:
        with replacing(path.resolve()) as temporary, temporary.open("wb") as file:
            file.writelines(parts())


def _render(archive: Stream, bundle: Bundle, form: Format, settings: Settings) -> Content:
    if write := form.write_entry:
        return b"".join(archive.each(bundle, lambda entry: write(entry, settings)))
    assert form.write_bundle
    return form.write_bundle(bundle, archive.description)


def _write_folder(archive: Stream, folder: Path, name: str, settings: Settings) -> None:
    form = FORMATS[name]
    if not (pattern := form.file):
        raise UserError(f"The {name} format is one file. Give -o a file's name, not a folder's.")

    def render(bundle: Bundle) -> tuple[Bundle, list[Content]]:
        if "*" not in pattern:
            content = _render(archive, bundle, form, settings)
            return bundle, [compress(content) if pattern.endswith(".gz") else content]
        singles = (Bundle.of([entry], bundle.weights, bundle.file) for entry in bundle)
        return bundle, [form.alone(_render(archive, single, form, settings)) for single in singles]

    count, weights = 0, set()
    for bundle, contents in archive.map_bundles(render):
        for key, content in zip(bundle.keys, contents, strict=False):
            path = folder / pattern.replace("*", file_name(key))
            if "*" in pattern and path.exists():
                raise UserError(f'{bundle.file}: the id "{key}" comes twice, and each needs a file of its own.')
            with path.open("ab") as file:
                file.write(content)
        count += len(bundle.keys)
        weights.add(Weights(1.0) if form.scaled else bundle.weights)
    if form.read:
        old = archive.description
        files = {key: path for key, path in old.files.items() if key not in ID_FILES or name.startswith("kaldi")}
        replace(old, weights=weights.pop() if len(weights) == 1 else None, files=files).write(folder, name, count)
