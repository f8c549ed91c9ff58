"""Decode word and phone lattices."""

import time
from pathlib import Path

import numpy as np

from dasr.acoustic.fmllr import FmllrOptions
from dasr.acoustic.interface import SpeakerTransforms
from dasr.cli import run_step
from dasr.decode.batch import decode_to_folder
from dasr.decode.commands import GrammarOptions
from dasr.decode.k2_search import Backend, open_backend
from dasr.decode.recognizer import RecognizerOptions
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.work import WorkDir


@stage(
    8,
    reads=["data/manifests", "data/features", "data/lm", "exp/{model}/model", "exp/{model}/graphs"],
    writes=["exp/{model}/decode"],
    options=["search", "fmllr", "grammar", "decode.backend", "decode.k2_python"],
    each_model=True,
    resumes=True,
)
def decode(
    work: WorkDir,
    options: RecognizerOptions,
    fmllr: FmllrOptions,
    grammar: GrammarOptions,
    backend: Backend,
    python: Path | None,
) -> Figures:
    recognizer = work.recognizer(options, fmllr, grammar)
    seconds = {}
    with open_backend(backend, python, work.executor) as k2:
        for name in work.held_out_sets:
            start = time.perf_counter()
            speech, folder = work.speech(name), work.output(f"exp/{{model}}/decode/{name}")
            saved = folder / "transforms.npz"
            transforms = SpeakerTransforms.load(saved) if saved.exists() else recognizer.adapt(speech, work.executor)
            if transforms:
                transforms.save(saved)
            by_id = np.argsort([utterance.id for utterance in work.utterances(name)])  # the order of the exports
            decode_to_folder(recognizer, speech, by_id, transforms, folder, work.executor, k2)
            seconds[name] = round(time.perf_counter() - start, 3)
    return {"models": {work.model: {"decode_seconds": seconds} | ({"k2": k2.figures} if k2 else {})}}


if __name__ == "__main__":
    run_step(__file__)
