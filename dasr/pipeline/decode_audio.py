"""Exports for new audio, from a finished model."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import get_args

import numpy as np

from dasr.core.errors import UserError, suggest
from dasr.core.files import new_folder, write_json_lines
from dasr.corpus.audio import Source
from dasr.corpus.kaldi_dir import read_data_dir
from dasr.corpus.utterance import LONGEST_SECONDS, Utterance
from dasr.corpus.validation import clipped
from dasr.decode.batch import decode_to_folder
from dasr.decode.export import Exporter
from dasr.decode.k2_search import Backend, open_backend
from dasr.features.cepstra import Cepstra
from dasr.features.extract import extract
from dasr.features.mfcc import FRAME_SHIFT
from dasr.features.pauses import split_at_pauses
from dasr.features.speech import Speech
from dasr.neural.manifest import fingerprint
from dasr.pipeline.model import Model
from dasr.pipeline.turns import decoded, make_turns

LONGEST_WHOLE = 60  # seconds; a longer recording is cut, unless segments or a transcript make it one utterance


def decode_audio(
    model: Model | Path | str,
    *inputs: Path | str,
    out: Path | str,
    same_speaker: bool = False,
    allow_commands: bool = False,
    backend: Backend = "dasr",
    k2_python: Path | str | None = None,
) -> dict[str, str]:
    """Decodes Kaldi data directories or audio files into `out`, which is laid out as `export/<set>` is.

    Returns the ids whose audio could not be read, with the reasons. They get empty lattices.
    """
    if backend not in get_args(Backend):
        raise UserError(f'There is no backend "{backend}". {suggest(backend, get_args(Backend))}')
    model = model if isinstance(model, Model) else Model(model)
    recognizer, executor = model.recognizer, model.executor
    listed = [u for path in map(Path, inputs) for u in _utterances(path, allow_commands)]
    if not listed:
        raise UserError("There is no utterance to decode.")
    fixed = {u.id for u in listed if u.end is not None or u.text is not None}
    utterances = clipped([replace(u, speaker="") for u in listed] if same_speaker else listed, math.inf)
    with (
        new_folder(Path(out)) as folder,
        tempfile.TemporaryDirectory(dir=folder.parent) as name,
        open_backend(backend, Path(k2_python) if k2_python else None, executor) as k2,
    ):
        scratch = Path(name)
        failed = extract(utterances, model.mfcc, scratch, executor)
        if len(failed) == len(utterances):
            raise UserError(next(iter(failed.values())))
        utterances, cepstra = _cut(utterances, Cepstra.load(scratch), fixed)
        by_id = np.argsort([utterance.id for utterance in utterances])
        speech = Speech.read(cepstra, utterances)
        decode_to_folder(recognizer, speech, by_id, recognizer.adapt(speech, executor), scratch, executor, k2)
        identity = model.name, fingerprint(model.folder)
        for unit, readout in model.readouts.items():
            Exporter(unit, recognizer, readout, model.nbest, *identity).write(
                scratch, utterances, folder / unit, executor
            )
        if model.acts:
            heard = {unit: decoded(unit, [scratch], own, model.acts.hypotheses) for unit, own in model.readouts.items()}
            turns = make_turns(utterances, heard["words"], heard.get("phones", {}))
            rows = ({"id": t.id, **asdict(d)} for t, d in zip(turns, model.acts.predict(turns), strict=True))
            write_json_lines(folder / "acts.jsonl", rows)
    return failed


def _utterances(path: Path, allow_commands: bool) -> list[Utterance]:
    if path.is_dir():
        return read_data_dir(path, allow_commands)
    key = "_".join(path.stem.split())
    return [Utterance(key, key, Source(str(path)), key, origin=str(path))]


def _cut(utterances: Sequence[Utterance], cepstra: Cepstra, fixed: set[str]) -> tuple[list[Utterance], Cepstra]:
    """Long utterances become segments that end at pauses, named by their first frame and their end."""
    segments, rows = [], []
    for index, (u, first, length) in enumerate(zip(utterances, cepstra.starts, cepstra.lengths.tolist(), strict=True)):
        whole = length * FRAME_SHIFT <= (LONGEST_SECONDS if u.id in fixed else LONGEST_WHOLE)
        for part in [slice(0, length)] if whole else split_at_pauses(cepstra.frames[first : first + length, 0]):
            start, end = (round(u.start + frame * FRAME_SHIFT, 6) for frame in (part.start, part.stop))
            segments.append(
                u if whole else replace(u, id=f"{u.id}-{part.start:07d}-{part.stop:07d}", start=start, end=end)
            )
            rows.append((index, first + part.start, part.stop - part.start))
    indexes, starts, lengths = np.array(rows).T.copy()
    return segments, replace(cepstra[indexes], starts=starts, lengths=lengths)
