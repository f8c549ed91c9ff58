"""Decode training turns for the detectors, with language models that have not seen them."""

import numpy as np

from dasr.acoustic.fmllr import FmllrOptions
from dasr.cli import run_step
from dasr.decode.batch import decode_to_folder
from dasr.decode.recognizer import Recognizer, RecognizerOptions
from dasr.pipeline.config import LmOptions
from dasr.pipeline.language import Language, corpus_classes
from dasr.pipeline.step import NotNeeded, stage
from dasr.pipeline.training import Transcripts
from dasr.pipeline.turns import assign_folds
from dasr.pipeline.work import WorkDir


@stage(
    8,
    reads=["data/manifests", "data/features/train", "data/lang", "data/lm", "exp/{model}/model", "exp/{model}/graphs"],
    writes=["exp/{model}/crossfit"],
    options=["search", "fmllr", "lm", "decode.phone_silence", "decode.train_utterances", "decode.folds", "plan.system"],
    resumes=True,
)
def decode_train(
    work: WorkDir,
    options: RecognizerOptions,
    fmllr: FmllrOptions,
    lm: LmOptions,
    silence: float,
    most: int,
    count: int,
    plans: str | None,
) -> None:
    graphs = work.graphs()
    if not work.corpus["sets"]["train"]["acts"]:
        raise NotNeeded("the corpus has no acts")
    if work.has_grammar:
        raise NotNeeded("the grammar gives the acts")
    if "phones" not in graphs and not plans:
        raise NotNeeded("the detectors need phones, which decode.units leaves out")
    acoustic, lexicon, speech = work.acoustic_model(), work.lexicon(), work.speech("train")
    sentences, transforms = Transcripts.read(work).sentences(), work.transforms("exp/{model}/model")
    fitted = [unit for unit in graphs if unit == "phones" or not (lm.arpa or work.corpus["lm"])]
    language = Language(lexicon, corpus_classes(work), lm, acoustic.kind == "pretrained")
    for number, fold in enumerate(assign_folds(work.utterances("train"), count, most)):
        rest = [sentences[index] for index in np.setdiff1d(np.arange(len(sentences)), fold)]
        for unit in fitted:
            graphs[unit] = acoustic.graph(unit, lexicon, language.estimate(unit, rest), silence)
        recognizer = Recognizer(acoustic, lexicon, graphs, options, fmllr)
        folder = work.output(f"exp/{{model}}/crossfit/fold{number}")
        decode_to_folder(recognizer, speech, fold, transforms, folder, work.executor)


if __name__ == "__main__":
    run_step(__file__)
