"""Read the corpus into lhotse manifests."""

from pathlib import Path

from dasr.cli import run_step
from dasr.core.files import read_json, write_json
from dasr.corpus.options import CorpusOptions, SpeakOptions
from dasr.pipeline.preparation import prepare_corpus
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.work import WorkDir


@stage(
    1,
    reads=["data/download.json"],
    writes=["data/manifests", "data/speech"],
    options=["corpus", "speak", "is_pretrained", "lexicon.path"],
)
def prepare_manifests(
    work: WorkDir, options: CorpusOptions, speak: SpeakOptions, pretrained: bool, lexicon: Path | None
) -> Figures:
    folder = options.dir or Path(read_json(work.input("data/download.json"))["dir"])
    corpus = work.reader(options.reader).prepare(folder, options)
    work.watch(corpus.files)
    work.watch(u.audio.location for own in corpus.sets.values() for u in own.utterances if u.audio.is_file)
    description = prepare_corpus(work, corpus, options, speak, pretrained, lexicon)
    write_json(work.output("data/manifests/corpus.json"), description)
    return {"sets": description["sets"]}


if __name__ == "__main__":
    run_step(__file__)
