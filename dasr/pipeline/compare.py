"""Reading finished work folders, to compare them."""

from pathlib import Path

from dasr.core.errors import UserError
from dasr.core.files import read_json
from dasr.corpus.utterance import read_utterances
from dasr.pipeline.ledger import RESULTS, Ledger
from dasr.report.cases import read_cases
from dasr.report.comparison import Comparison, Run


def compare(*work_dirs: Path | str) -> Comparison:
    """Each is tested against the first. `print` shows the result as `dasr compare` does."""
    if len(work_dirs) < 2:
        raise UserError("Give at least two work folders to compare.")
    return Comparison.of([_read(Path(folder)) for folder in work_dirs])


def _read(root: Path) -> Run:
    if not (root / RESULTS).is_file():
        raise UserError(f"{root} is not a work folder: it has no {RESULTS}.")
    results, records = read_json(root / RESULTS), Ledger(root).current().values()
    if not isinstance(results, dict) or "stages" not in results:
        raise UserError(f"{root / RESULTS} was not written by dasr.")
    options = {k: v for record in records if not record.not_needed for k, v in record.fingerprint["options"].items()}
    options = {key: value for key, value in options.items() if "." in key}  # the others are derived from these
    cases = {
        name: read_cases(read_utterances(root / "data/manifests", name), root / "export" / name)
        for name in results.get("sets", ())
        if (root / "export" / name).is_dir()
    }
    return Run(str(root), results, {"recipe": results["recipe"], "model": results.get("model")} | options, cases)
