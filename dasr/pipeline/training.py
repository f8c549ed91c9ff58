"""What the steps that train acoustic models share: reading their data, and keeping their results."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np

from dasr.acoustic.model import GMM_FILE, AcousticModel
from dasr.acoustic.pronunciations import learn_probabilities
from dasr.acoustic.train import Training
from dasr.acoustic.training_set import TrainingSet
from dasr.core.arrays import IntArray, offsets_of
from dasr.core.files import write_lines
from dasr.core.stored import Stored
from dasr.lang.lexicon import Lexicon
from dasr.pipeline.step import Figures
from dasr.pipeline.work import WorkDir
from dasr.search.alignment import Alignments

log = logging.getLogger(__name__)

TRAINING_DATA = ["data/features/train", "data/lang/lexicon.npz", "data/lang/transcripts.npz"]


@dataclass(frozen=True, eq=False)
class Transcripts(Stored):
    """The training set's words, as a lexicon's ids."""

    utterances: list[str]
    offsets: IntArray
    words: IntArray

    @classmethod
    def of(cls, utterances: list[str], sentences: list[IntArray]) -> Self:
        return cls(
            utterances, offsets_of(list(map(len, sentences))), np.concatenate([np.empty(0, np.int64), *sentences])
        )

    @classmethod
    def read(cls, work: WorkDir) -> Self:
        return cls.load(work.input("data/lang/transcripts.npz"))

    def sentences(self) -> list[IntArray]:
        return np.split(self.words, self.offsets[1:-1])[: len(self.utterances)]


def training_set(work: WorkDir, below: str | None = None) -> TrainingSet:
    """With the pronunciation probabilities of the model `below`."""
    lexicon = Lexicon.load(work.input(f"exp/{below}/model/lexicon.npz" if below else "data/lang/lexicon.npz"))
    return TrainingSet(work.cepstra("train"), Transcripts.read(work).sentences(), lexicon, work.executor)


def trained(work: WorkDir, name: str) -> Training:
    folder = work.input(f"exp/{name}/model")
    return Training(AcousticModel.load(folder / GMM_FILE), Alignments.load(folder / "alignments.npz"))


def keep(work: WorkDir, data: TrainingSet, state: Training, learn_pronunciations: bool) -> Figures:
    folder, alignments = work.output("exp/{model}/model"), state.alignments
    state.model.save(folder / GMM_FILE)
    alignments.save(folder / "alignments.npz")
    if state.transforms:
        state.transforms.save(folder / "transforms.npz")
    (learn_probabilities(data.lexicon, alignments) if learn_pronunciations else data.lexicon).save(
        folder / "lexicon.npz"
    )

    names, failed = Transcripts.read(work).utterances, alignments.counts == 0
    scores = np.where(failed, -np.inf, alignments.scores / np.maximum(data.cepstra.lengths, 1))
    write_lines(folder / "suspects.txt", (f"{names[i]} {scores[i]:.3f}" for i in np.argsort(scores, kind="stable")))
    if failed.any():
        log.warning("%d utterance(s) did not align. They head exp/%s/model/suspects.txt.", failed.sum(), work.model)
    sizes = {"pdfs": state.model.hmms.num_pdfs, "gaussians": len(state.model.gmms.weights)}
    return {"models": {work.model: sizes | {"unaligned": int(failed.sum())}}}
