"""Exports for new audio, from a finished model."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from dasr.core.errors import UserError, suggest
from dasr.core.files import new_folder, write_json_lines
from dasr.corpus.kaldi_dir import read_data_dir
from dasr.corpus.utterance import Utterance
from dasr.corpus.validation import LONGEST_RECORDING, clipped, validate
from dasr.decode.batch import decode_to_folder
from dasr.decode.export import Exporter
from dasr.decode.k2_search import Backend, open_backend
from dasr.features.cepstra import Cepstra
from dasr.features.extract import extract
from dasr.features.speech import Speech
from dasr.neural.manifest import fingerprint
from dasr.pipeline.long_audio import cut_recordings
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
    problems: list[str] = []
    listed = [
        utterance
        for path in map(Path, inputs)
        for utterance in (read_data_dir(path, problems, allow_commands) if path.is_dir() else [Utterance.of_file(path)])
    ]
    headers = validate({"": listed}, problems, LONGEST_RECORDING)
    if not listed:
        raise UserError("There is no utterance to decode.")
    listed = [replace(u, speaker="") for u in listed] if same_speaker else listed
    utterances = clipped(cut_recordings(listed, headers, executor, LONGEST_WHOLE), headers)
    with (
        new_folder(Path(out)) as folder,
        tempfile.TemporaryDirectory(dir=folder.parent) as name,
        open_backend(backend, Path(k2_python) if k2_python else None, executor) as k2,
    ):
        scratch = Path(name)
        failed = extract(utterances, model.mfcc, scratch, executor)
        if len(failed) == len(utterances):
            raise UserError(next(iter(failed.values())))
        by_id = np.argsort([utterance.id for utterance in utterances])
        speech = Speech.read(Cepstra.load(scratch), utterances)
        decode_to_folder(recognizer, speech, by_id, recognizer.adapt(speech, executor), scratch, executor, k2)
        identity = model.name, fingerprint(model.folder)
        for unit, readout in model.readouts.items():
            Exporter(unit, recognizer, readout, model.nbest, *identity).write(
                scratch, utterances, folder / unit, executor
            )
        if model.acts:
            heard = {unit: decoded(unit, [scratch], own, model.acts.hypotheses) for unit, own in model.readouts.items()}
            turns = make_turns(utterances, heard["words"], heard.get("phones", {}))
            rows = (d.to_json(t.id) for t, d in zip(turns, model.acts.predict(turns), strict=True))
            write_json_lines(folder / "acts.jsonl", rows)
    return failed
