"""Make the word and phone language models."""

from dasr.cli import run_step
from dasr.core.errors import UserError
from dasr.lang.arpa import read_arpa
from dasr.lang.lexicon import Lexicon
from dasr.pipeline.config import LmOptions
from dasr.pipeline.graphs import estimate_lm
from dasr.pipeline.step import stage
from dasr.pipeline.training import Transcripts
from dasr.pipeline.work import WorkDir


@stage(3, reads=["data/lang", "data/manifests/corpus.json"], writes=["data/lm"], options=["lm"])
def estimate_ngrams(work: WorkDir, options: LmOptions) -> None:
    lexicon = Lexicon.load(work.input("data/lang/lexicon.npz"))
    sentences = Transcripts.read(work).sentences()
    if path := work.corpus_file("lm", options.arpa):
        arpa = read_arpa(path)
        ids = [lexicon.ids.get(lexicon.speller.find(word) or "") for word in arpa.words]
        words = arpa.model(ids, len(lexicon.words))
        if not len(words.vocabulary):
            raise UserError(f"{path} shares no word with the lexicon.")
    else:
        words = estimate_lm("words", sentences, lexicon, options)
    words.save(work.output("data/lm/words.npz"))
    estimate_lm("phones", sentences, lexicon, options).save(work.output("data/lm/phones.npz"))


if __name__ == "__main__":
    run_step(__file__)
