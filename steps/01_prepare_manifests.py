"""Read the corpus into lhotse manifests."""

from pathlib import Path

from dasr.cli import run_step
from dasr.core.files import read_json, write_json
from dasr.corpus.options import CorpusOptions, SpeakOptions
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.work import WorkDir


@stage(
    1,
    reads=["data/download.json"],
    writes=["data/manifests", "data/speech"],
    options=["corpus", "speak", "is_pretrained"],
)
def prepare_manifests(work: WorkDir, options: CorpusOptions, speak: SpeakOptions, pretrained: bool) -> Figures:
    from dasr.pipeline.preparation import prepare_corpus  # lhotse takes seconds to import, and no other step needs it

    folder = options.dir or Path(read_json(work.input("data/download.json"))["dir"])
    corpus = work.reader(options.reader).prepare(folder, options)
    work.watch(corpus.files)
    work.watch(
        s.source for recordings, _ in corpus.sets.values() for r in recordings for s in r.sources if s.type == "file"
    )
    description = prepare_corpus(work, corpus, options, speak, pretrained)
    write_json(work.output("data/manifests/corpus.json"), description)
    return {"sets": description["sets"]}


if __name__ == "__main__":
    run_step(__file__)
