"""Download the corpus."""

from dasr.cli import run_step
from dasr.core.errors import UserError
from dasr.core.files import write_json
from dasr.corpus.options import CorpusOptions
from dasr.pipeline.step import NotNeeded, stage
from dasr.pipeline.work import WorkDir


@stage(0, writes=["data/download.json"], options=["corpus"])
def download(work: WorkDir, options: CorpusOptions) -> None:
    if options.dir:
        raise NotNeeded(f"the corpus is in {options.dir}")
    reader = work.reader(options.reader)
    if not hasattr(reader, "download"):
        raise UserError("This recipe has nothing to download. Give the corpus's folder with --corpus-dir.")
    folder = reader.download(work.root / "download", options)
    work.watch([folder])
    write_json(work.output("data/download.json"), {"dir": str(folder)})


if __name__ == "__main__":
    run_step(__file__)
