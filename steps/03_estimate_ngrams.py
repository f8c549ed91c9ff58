"""Make the word and phone language models."""

import shutil
from pathlib import Path

from dasr.cli import run_step
from dasr.lang.dictionary import read_dictionary
from dasr.lang.grammar_file import GRAMMAR, read_grammar
from dasr.lang.lexicon import Lexicon
from dasr.lang.mandarin import segmented
from dasr.lang.text import UNKNOWN
from dasr.lang.vocabulary import Pronouncer
from dasr.pipeline.config import LmOptions
from dasr.pipeline.language import Language, corpus_classes
from dasr.pipeline.step import stage
from dasr.pipeline.training import Transcripts
from dasr.pipeline.work import HAS_GRAMMAR, MORE_WORDS, WorkDir


@stage(
    3,
    reads=["data/lang", "data/manifests/corpus.json"],
    writes=["data/lm"],
    options=["lm", "grammar.path", "is_pretrained"],
)
def estimate_ngrams(work: WorkDir, options: LmOptions, grammar: Path | None, pretrained: bool) -> None:
    lexicon, classes = Lexicon.load(work.input("data/lang/lexicon.npz")), corpus_classes(work)
    grammar = work.corpus_file("grammar", grammar) if pretrained else None
    phrases = [segmented(phrase) for own in classes.values() for phrase in own if options.class_weight]
    phrases += read_grammar(grammar).words if grammar else []
    if phrases or pretrained:
        more = Pronouncer(read_dictionary(work.input("data/lang/dictionary.txt"))).lacking(lexicon, phrases)
        if pretrained and UNKNOWN not in lexicon.words + more.words:
            more = more.followed_by(Lexicon.of_noise(UNKNOWN, lexicon.phones))
        more.save(work.output(f"data/lm/{MORE_WORDS}"))
        lexicon = lexicon.followed_by(more)

    language, sentences = Language(lexicon, classes, options, pretrained), Transcripts.read(work).sentences()
    language.estimate("phones", sentences).save(work.output("data/lm/phones.npz"))
    if grammar:
        shutil.copyfile(grammar, work.output(f"data/lm/{GRAMMAR}"))
        work.output(HAS_GRAMMAR).touch()
    else:
        arpa = work.corpus_file("lm", options.arpa)
        words = language.read(arpa, sentences) if arpa else language.estimate("words", sentences)
        words.save(work.output("data/lm/words.npz"))


if __name__ == "__main__":
    run_step(__file__)
