"""Read the corpus into lhotse manifests."""

from pathlib import Path

from dasr.cli import run_step
from dasr.core.files import read_json, write_json
from dasr.corpus.options import CorpusOptions
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.work import WorkDir


@stage(1, reads=["data/download.json"], writes=["data/manifests"], options=["corpus"])
def prepare_manifests(work: WorkDir, options: CorpusOptions) -> Figures:
    from dasr.corpus.sets import save_sets  # lhotse takes seconds to import, and no other step needs it

    folder = options.dir or Path(read_json(work.input("data/download.json"))["dir"])
    corpus = work.reader(options.reader).prepare(folder, options)
    work.watch(corpus.files)
    work.watch(
        s.source for recordings, _ in corpus.sets.values() for r in recordings for s in r.sources if s.type == "file"
    )
    sets = save_sets(corpus.sets, options, work.output("data/manifests"))
    extras = {name: str(path) if (path := getattr(corpus, name)) else None for name in ("lexicon", "lm", "classes")}
    write_json(work.output("data/manifests/corpus.json"), {"sets": sets, **extras})
    return {"sets": sets}


if __name__ == "__main__":
    run_step(__file__)
