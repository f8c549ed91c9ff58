"""Word and phone times for transcribed speech."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from dasr.core.arrays import offsets_of
from dasr.core.errors import UserError
from dasr.core.files import file_name, write_lines
from dasr.corpus.kaldi_dir import read_data_dir
from dasr.corpus.validation import clipped, validate
from dasr.decode.export import origin_of
from dasr.exchange.textgrid import textgrid_lines
from dasr.exchange.timed import TimedToken, ctm_lines, write_ctm
from dasr.features.cepstra import Cepstra
from dasr.features.extract import extract
from dasr.features.mfcc import FRAME_SHIFT
from dasr.features.speech import Speech
from dasr.lang.dictionary import read_dictionary
from dasr.lang.lexicon import SILENCE_PHONE, Lexicon
from dasr.lang.numbers import spell_numbers
from dasr.lang.vocabulary import Pronouncer
from dasr.pipeline.model import Model
from dasr.search.alignment import Alignments
from dasr.search.hmm import ALONE, BEGINS, ENDS, PHONE, POSITION
from dasr.search.transcript_graph import NO_ENTRY


def align(model: Model | Path | str, data: Path | str, out: Path | str, allow_commands: bool = False) -> dict[str, str]:
    """Aligns a Kaldi data directory, and writes words.ctm, phones.ctm and a TextGrid for each utterance under `out`.

    Returns the ids of the utterances that did not align, with the reasons. failed.txt lists them too.
    """
    model, data, out = model if isinstance(model, Model) else Model(model), Path(data), Path(out)
    problems: list[str] = []
    listed = read_data_dir(data, problems, allow_commands)
    utterances = clipped(listed, validate({"": listed}, problems))
    failed = {u.id: "it has no transcript" for u in utterances if u.text is None}
    if not (utterances := [u for u in utterances if u.text is not None]):
        raise UserError(f"{data} has no transcribed utterance. It needs a file named text, with the same ids.")
    pronouncer = Pronouncer(read_dictionary(model.dictionary_path))
    texts = [spell_numbers(u.text or "", pronouncer.speller.knows) for u in utterances]
    lexicon = pronouncer.extend(model.recognizer.lexicon, texts)
    recognizer, words = replace(model.recognizer, lexicon=lexicon), [lexicon.encode(text) for text in texts]
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        failed |= extract(utterances, model.mfcc, Path(scratch), model.executor)
        cepstra = Speech.read(Cepstra.load(Path(scratch)), utterances)
        alignments = recognizer.align(cepstra, words, recognizer.adapt(cepstra, model.executor, words), model.executor)

    ctms: dict[str, list[str]] = {"words": [], "phones": []}
    for index, utterance in enumerate(utterances):
        if not alignments.counts[index]:
            failed.setdefault(utterance.id, "the transcript does not fit the audio")
            continue
        tiers = _tiers(alignments[index : index + 1], lexicon, utterance.start)
        for name, tokens in tiers.items():
            ctms[name] += ctm_lines(origin_of(utterance), tokens)
        lines = textgrid_lines(tiers, utterance.start, utterance.start + cepstra.lengths[index] * FRAME_SHIFT)
        write_lines(out / "textgrids" / f"{file_name(utterance.id)}.TextGrid", lines)
    for name, lines in ctms.items():
        write_ctm(out / f"{name}.ctm", lines)
    write_lines(out / "failed.txt", (f"{key} {reason}" for key, reason in sorted(failed.items())))
    return failed


def _tiers(alignment: Alignments, lexicon: Lexicon, start: float) -> dict[str, Sequence[TimedToken]]:
    times = (start + offsets_of(alignment.durations.sum(axis=1)) * FRAME_SHIFT).tolist()
    phones, positions, in_word = (
        alignment.contexts[:, PHONE],
        alignment.contexts[:, POSITION],
        alignment.entries != NO_ENTRY,
    )
    firsts, lasts = (np.flatnonzero(in_word & np.isin(positions, (edge, ALONE))) for edge in (BEGINS, ENDS))
    words = lexicon.entry_words[alignment.entries]
    return {
        "words": [
            TimedToken(lexicon.words[words[i]], times[i], times[j + 1]) for i, j in zip(firsts, lasts, strict=True)
        ],
        "phones": [
            TimedToken(lexicon.phones[p], times[i], times[i + 1]) for i, p in enumerate(phones) if p != SILENCE_PHONE
        ],
    }
