"""Write the report."""

from pathlib import Path

from dasr.cli import run_step
from dasr.pipeline.config import ReportOptions
from dasr.pipeline.ledger import RESULTS
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.turns import TURN_DATA
from dasr.pipeline.work import WorkDir


@stage(
    12,
    reads=[RESULTS, *TURN_DATA, "export", "model/acts"],
    writes=["report.html"],
    options=["report", "lexicon.path", "corpus.acoustic_scale"],
)
def write_report(work: WorkDir, options: ReportOptions, lexicon: Path | None, acoustic_scale: float | None) -> Figures:
    from dasr.pipeline import reporting  # SciPy and Jinja take half a second to import

    return {"report": reporting.write_report(work, options, lexicon, acoustic_scale)}


if __name__ == "__main__":
    run_step(__file__)
