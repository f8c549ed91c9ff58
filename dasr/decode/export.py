"""Writing a set's lattices, N-best lists and best paths for other people's tools."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from dasr.core.executor import Executor
from dasr.core.files import compress, encode_lines, write_lines
from dasr.corpus.utterance import Utterance
from dasr.decode.batch import listed_words, shard_paths
from dasr.decode.new_words import with_new_words
from dasr.decode.recognizer import Recognizer, Unit
from dasr.exchange.description import ID_FILES, LM, ORIGINS, Description, Origin
from dasr.exchange.entry import Entry
from dasr.exchange.formats import Settings, nbest_line
from dasr.exchange.kaldi_model import write_kaldi_model
from dasr.exchange.kaldi_text import kaldi_text
from dasr.exchange.symbols import Symbols
from dasr.exchange.timed import TimedToken, alignments, ctm_lines, write_ctm
from dasr.lang.arpa import arpa_lines
from dasr.lang.ngram import NgramModel
from dasr.lattice.bundle import Bundle
from dasr.lattice.readout import Readout
from dasr.lattice.shards import load_lattices

FILES = ("lat.txt.gz", "supervisions.jsonl.gz", "nbest.jsonl", "best.txt")


class Exporter:
    """One model's lattices of one unit. `model` and `fingerprint` name its acoustic model."""

    def __init__(
        self, unit: Unit, recognizer: Recognizer, readout: Readout, nbest: int, model: str, fingerprint: str
    ) -> None:
        self.unit, self.readout, self.settings = unit, readout, Settings(nbest)
        self.acoustic, self.lexicon = recognizer.acoustic, recognizer.lexicon
        self.info = {"unit": unit, "model": model, "model_sha256": fingerprint, "hmm_states": self.acoustic.states}
        self._lm_file: Path | None = None  # written for the first set, and copied for the others

    def write(self, decoded: Path, utterances: Sequence[Utterance], folder: Path, executor: Executor) -> None:
        """From the folder that `decode_to_folder` filled."""
        shards, partial = shard_paths(decoded, self.unit), list[str]()
        description = self._describe(utterances, folder, listed_words(decoded, self.unit))

        def run(path: Path) -> tuple[list[bytes], list[str], list[str]]:
            entries, supervisions, best, ctm = [], [], [], []
            for index, lattice in load_lattices(path).items():
                entries.append(entry := Entry(utterances[index].id, lattice, description, description.weights))
                tokens = entry.best()
                supervisions.append(self._supervision(utterances[index], entry, tokens))
                best.append(" ".join([entry.id, *(token.token for token in tokens)]))
                ctm += ctm_lines(entry.origin, tokens)
            archive = kaldi_text(Bundle.of((entry.id, entry.lattice) for entry in entries))
            nbest = b"".join(nbest_line(entry, self.settings) for entry in entries)
            parts = [compress(archive), compress(encode_lines(supervisions)), nbest, encode_lines(best)]
            return parts, ctm, [entry.id for entry in entries if not entry.lattice.complete]

        all_ctm = []
        with ExitStack() as stack:
            files = [stack.enter_context((folder / name).open("wb")) for name in FILES]
            for parts, ctm, cut_off in executor.spread(run, shards, f"exporting {folder.name}"):
                for file, part in zip(files, parts, strict=True):
                    file.write(part)
                all_ctm += ctm
                partial += cut_off
        write_ctm(folder / "best.ctm", all_ctm)
        replace(description, info=self.info | {"partial": partial}).write(folder, "kaldi", len(utterances))

    def _describe(self, utterances: Sequence[Utterance], folder: Path, new_words: Sequence[str]) -> Description:
        if not self._lm_file and isinstance(self.readout.lm, NgramModel):
            write_lines(folder / LM, arpa_lines(self.readout.lm, self.lexicon.symbols(self.unit)))
            self._lm_file = folder / LM
        write_kaldi_model(folder, self.acoustic.id_names(self.unit, self.lexicon), self.acoustic.states)
        write_lines(folder / ORIGINS, sorted(" ".join([u.id, *map(str, origin_of(u))]) for u in utterances))
        files = ({LM: self._lm_file} if self._lm_file else {}) | {name: folder / name for name in ID_FILES}
        readout = with_new_words(self.readout, new_words)
        about = readout.weights, readout.calibration, self.acoustic.frame_shift, readout.lm, files, self.info
        return Description(Symbols([*self.lexicon.symbols(self.unit), *new_words]), *about, (folder / ORIGINS,))

    def _supervision(self, utterance: Utterance, entry: Entry, tokens: Sequence[TimedToken]) -> str:
        """Its text is the hypothesis. Transcripts and speakers' names stay out of an export."""
        heard = entry.lattice.num_frames * self.acoustic.frame_shift
        length = heard if utterance.end is None else utterance.end - utterance.start
        row = {"id": utterance.id, "recording_id": utterance.recording, "start": utterance.start}
        row |= {"duration": round(length, 7), "channel": utterance.channel or 0}
        row |= {"text": " ".join(token.token for token in tokens), "alignment": alignments(tokens, self.unit)}
        return json.dumps(row, ensure_ascii=False)


def origin_of(utterance: Utterance) -> Origin:
    """CTM counts channels from 1."""
    recording, channel = (utterance.ctm or f"{utterance.recording} {(utterance.channel or 0) + 1}").split()
    return Origin(recording, channel, utterance.start)
