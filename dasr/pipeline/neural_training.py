"""Stage 7's three ways to a neural model. Each fills exp/neural/model/."""

import io
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from dasr.acoustic.model import GMM_FILE, AcousticModel
from dasr.core.arrays import FloatArray, IntArray, offsets_of, runs
from dasr.core.errors import UserError
from dasr.core.stored import save_arrays
from dasr.features.log_mel import BINS, LogMel
from dasr.features.mfcc import FRAME_SHIFT
from dasr.features.pauses import LONGEST_SEGMENT
from dasr.lang.lexicon import SILENCE_PHONE, Lexicon
from dasr.lang.text import is_mark
from dasr.neural.alphabet import Alphabet, Cutter
from dasr.neural.ctc import ENCODER, PIECES
from dasr.neural.encoder import Encoder
from dasr.neural.encoder_listener import HIDDEN, EncoderListener
from dasr.neural.examples import write_examples
from dasr.neural.hybrid import GMMS, PRIORS
from dasr.neural.lessons import Job
from dasr.neural.manifest import FOLDER, write_manifest
from dasr.neural.model import GPU_FRAMES
from dasr.neural.options import NeuralOptions, PretrainedOptions
from dasr.neural.sizes import sized
from dasr.neural.tdnn import Shape
from dasr.neural.trainer import TRAINED, train
from dasr.pipeline.step import Figures
from dasr.pipeline.training import Transcripts
from dasr.pipeline.work import WorkDir
from dasr.search.alignment import Alignments

STRIDE = 3  # frames to a step of a network that is trained from scratch
PHONE_HEAD = {"width": 192, "layers": 2, "stride": 1, "upsamples": False, "dropout": 0.1}
PHONE_HEAD_PASSES = 6.0  # hours of speech that the head's training passes over, counting every epoch
HEAD_BATCH_SECONDS, FINE_TUNING_BATCH_SECONDS = 20, 40


class NeuralTraining:
    def __init__(self, work: WorkDir, options: NeuralOptions) -> None:
        self.work, self.device = work, work.executor.device.name
        self.model = work.output("exp/{model}/model")
        self.folder = self.model / FOLDER
        self.folder.mkdir(parents=True, exist_ok=True)
        self.speech, self.sentences = work.speech("train"), Transcripts.read(work).sentences()
        self.lexicon = Lexicon.load(work.input("data/lang/lexicon.npz"))
        self.options = sized(options, max(self._hours(self.speech.lengths > 0), 0.01), self.device)

    def hybrid(self, below: Path, sample_rate: int) -> Figures:
        """On the alignments of the GMM model in the folder `below`."""
        gmms, alignments = AcousticModel.load(below / GMM_FILE), Alignments.load(below / "alignments.npz")
        for name in ("lexicon.npz", "alignments.npz"):
            shutil.copyfile(below / name, self.model / name)
        gmms.speaker_independent.save(self.folder / GMMS)
        chosen = np.flatnonzero(alignments.counts)
        pdfs, count = alignments[chosen].frame_pdfs(gmms.hmms, self.speech.lengths[chosen]), gmms.hmms.num_pdfs
        seen = np.bincount(pdfs, minlength=count) + 1
        save_arrays(self.folder / PRIORS, {"log_priors": np.log(seen / seen.sum())})
        targets = {"pdfs": np.split(pdfs, self.speech[chosen].offsets[1:-1])}
        figures = self._from_scratch("frames", chosen, targets, {"pdfs": count}, sample_rate)
        write_manifest(self.folder, "hybrid", sample_rate=sample_rate)
        return figures

    def ctc(self, sample_rate: int) -> Figures:
        self.lexicon.save(self.model / "lexicon.npz")
        chosen, alphabet = np.flatnonzero(self.speech.lengths), None
        targets, heads = {"phones": self._phones(chosen)}, {"phones": len(self.lexicon.phones)}
        if self.options.pieces:
            alphabet, cut = self._pieces()
            targets["words"], heads["words"] = self._written(chosen, alphabet, cut), len(alphabet.tokens)
        figures = self._from_scratch("sequences", chosen, targets, heads, sample_rate)
        tokens = asdict(alphabet) if alphabet else None
        write_manifest(self.folder, "ctc", sample_rate=sample_rate, frame_shift=STRIDE * FRAME_SHIFT, alphabet=tokens)
        return figures

    def pretrained(self, options: PretrainedOptions, with_phones: bool) -> Figures:
        self.lexicon.save(self.model / "lexicon.npz")
        encoder, figures = Encoder.open(options.model), dict[str, Any]()
        usable = np.flatnonzero((self.speech.lengths > 0) & (self.speech.lengths <= 2 * LONGEST_SEGMENT))
        if options.fine_tune_epochs:
            figures["fine_tuning_losses"] = self._fine_tune(encoder, usable, options)
        else:
            encoder.save(self.folder / ENCODER)
        if has_phones := with_phones and len(usable) > 0:
            figures["losses"] = self._phone_head(usable, options.phone_hours)
        settings = {"sample_rate": encoder.sample_rate, "frame_shift": encoder.frame_shift, "has_phones": has_phones}
        write_manifest(self.folder, "pretrained", alphabet=asdict(encoder.alphabet), **settings)
        return figures

    def _from_scratch(
        self, lesson: str, chosen: IntArray, targets: Mapping[str, Sequence[IntArray]], heads: dict[str, int], rate: int
    ) -> Figures:
        log_mel, options = LogMel(rate), self.options
        frames = self._mapped(lambda own: [log_mel(self.speech.samples(i, rate)) for i in own], chosen, "filter banks")
        write_examples(self.work.scratch / lesson, frames, targets, 1 / FRAME_SHIFT)
        sizes = options.model_dump(include={"width", "layers", "dropout"})
        shape = Shape(inputs=BINS, stride=STRIDE, upsamples=lesson == "frames", heads=heads, **sizes)
        return {"width": shape.width, "layers": shape.layers, "losses": self._train(lesson, self.folder, shape=shape)}

    def _fine_tune(self, encoder: Encoder, chosen: IntArray, options: PretrainedOptions) -> list[float]:
        if not len(chosen):
            raise UserError("pretrained.fine_tune_epochs needs transcribed training utterances of up to a minute.")
        rate, alphabet, start = encoder.sample_rate, encoder.alphabet, self.work.scratch / "start"
        encoder.save(start)
        clips = self._mapped(lambda own: [self.speech.samples(i, rate)[:, None] for i in own], chosen, "audio")
        targets = self._written(chosen, alphabet, encoder.cut if alphabet.has_pieces else alphabet.letters)
        write_examples(self.work.scratch / "fine_tuning", clips, {"words": targets}, rate)
        sizes = {"epochs": options.fine_tune_epochs, "learning_rate": options.fine_tune_rate}
        return self._train(
            "fine_tuning", self.folder / ENCODER, start=start, batch_seconds=FINE_TUNING_BATCH_SECONDS, **sizes
        )

    def _phone_head(self, usable: IntArray, hours: float) -> list[float]:
        order = np.random.default_rng(0).permutation(usable)
        chosen = np.sort(order[offsets_of(self.speech.lengths[order])[:-1] * FRAME_SHIFT < 3600 * hours])
        chosen = chosen[np.argsort(self.speech.lengths[chosen], kind="stable")]
        listener = EncoderListener(self.folder / ENCODER, None, self.device)
        frames = self._mapped(lambda own: [x[HIDDEN] for x in listener(self.speech[own], [HIDDEN])], chosen, "encoding")
        write_examples(
            self.work.scratch / "encoded", frames, {"phones": self._phones(chosen)}, 1 / listener.frame_shift
        )
        inputs = listener(self.speech[chosen[:1]], [HIDDEN])[0][HIDDEN].shape[1]
        shape = Shape.model_validate({"inputs": inputs, "heads": {"phones": len(self.lexicon.phones)}, **PHONE_HEAD})
        epochs = int(np.clip(PHONE_HEAD_PASSES / self._hours(chosen), 2, 30))
        return self._train("encoded", self.folder, shape=shape, epochs=epochs, batch_seconds=HEAD_BATCH_SECONDS)

    def _train(self, lesson: str, home: Path, **changes: Any) -> list[float]:
        usual = self.options.model_dump(include=set(Job.model_fields))
        job, folder = (
            Job.model_validate(usual | changes | {"lesson": lesson, "device": self.device}),
            self.work.scratch / lesson,
        )
        processes = 1 if lesson == "encoded" else self.options.processes or 1
        losses = train(folder, job, processes, self.work.executor)
        shutil.copytree(folder / TRAINED, home, dirs_exist_ok=True)
        return losses

    def _mapped(
        self, run: Callable[[IntArray], list[FloatArray]], chosen: IntArray, label: str
    ) -> Iterable[FloatArray]:
        batches = [chosen[part] for part in runs(self.speech.lengths[chosen], GPU_FRAMES // 4)]
        for results in self.work.executor.map(run, batches, label):
            yield from results

    def _hours(self, chosen: Any) -> float:
        return float(self.speech.lengths[chosen].sum()) * FRAME_SHIFT / 3600

    def _phones(self, chosen: IntArray) -> list[IntArray]:
        rows = (self.lexicon.phones_of(self.lexicon.entry_offsets[self.sentences[index]]) for index in chosen)
        return [phones[phones != SILENCE_PHONE] for phones in rows]

    def _written(self, chosen: IntArray, alphabet: Alphabet, cut: Cutter) -> list[IntArray]:
        ending = [] if alphabet.delimiter is None else [alphabet.delimiter]
        spellings = [[*own, *ending] if (own := alphabet.spell(word, cut)) else [] for word in self.lexicon.words]
        return [np.array([c for word in self.sentences[index] for c in spellings[word]], np.int64) for index in chosen]

    def _pieces(self) -> tuple[Alphabet, Cutter]:
        """The piece for unknown text gives its column to the blank."""
        from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

        words, model = [word.lower() * (not is_mark(word)) for word in self.lexicon.words], io.BytesIO()
        texts = (" ".join(words[word] for word in sentence) for sentence in self.sentences)
        settings: dict[str, Any] = {"character_coverage": 1.0, "hard_vocab_limit": False, "bos_id": -1, "eos_id": -1}
        try:
            SentencePieceTrainer.train(
                sentence_iterator=texts,
                model_writer=model,
                vocab_size=self.options.pieces,
                num_threads=1,
                minloglevel=2,
                **settings,
            )
        except RuntimeError as error:
            raise UserError(
                f"neural.pieces is {self.options.pieces}, which does not suit this text. {error}"
            ) from error
        (self.folder / PIECES).write_bytes(model.getvalue())
        pieces = SentencePieceProcessor(model_proto=model.getvalue())
        return Alphabet(["", *pieces.id_to_piece(list(range(1, len(pieces))))], 0), pieces.encode
