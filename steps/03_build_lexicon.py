"""Build the lexicon."""

from pathlib import Path

from dasr.cli import run_step
from dasr.core.files import write_lines
from dasr.lang.arpa import read_arpa
from dasr.lang.dictionary import write_dictionary
from dasr.lang.prepare import prepare_lexicon
from dasr.lang.text import tokens
from dasr.pipeline.config import LexiconOptions
from dasr.pipeline.model import Model
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.training import Transcripts
from dasr.pipeline.work import WorkDir


@stage(
    3, reads=["data/manifests"], writes=["data/lang"], options=["lexicon", "lm.arpa", "corpus.respell", "adapt.model"]
)
def build_lexicon(
    work: WorkDir, options: LexiconOptions, arpa: Path | None, respell: dict[str, str], start: Path | None
) -> Figures:
    utterances = work.utterances("train")
    texts = [utterance.text or "" for utterance in utterances]
    arpa = work.corpus_file("lm", arpa)
    lm_words = tokens(" ".join(read_arpa(arpa, most_orders=1).words)) if arpa else []
    path, phones = work.corpus_file("lexicon", options.path), None
    if start:
        source = Model(start)
        work.watch(start.iterdir())
        path, phones = path or source.dictionary_path, source.recognizer.lexicon.phones
    lexicon, dictionary, unknown = prepare_lexicon(texts, path, lm_words, respell, options.guess_unknown, phones)

    folder = work.output("data/lang")
    lexicon.save(folder / "lexicon.npz")
    Transcripts.of([u.id for u in utterances], [lexicon.encode(text) for text in texts]).save(
        folder / "transcripts.npz"
    )
    write_dictionary(folder / "dictionary.txt", dictionary)
    write_lines(folder / "unknown.txt", (f"{word} {count} {phones}" for word, count, phones in unknown))
    return {"lexicon": {"words": len(lexicon.words) - 1, "phones": len(lexicon.phones), "unknown_words": len(unknown)}}


if __name__ == "__main__":
    run_step(__file__)
