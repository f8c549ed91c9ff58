"""results.json."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dasr import __version__
from dasr.pipeline.config import Config
from dasr.pipeline.ledger import Record


def collect_results(recipe: str, config: Config, root: Path, records: Mapping[str, Record]) -> dict[str, Any]:
    synthetic = config.corpus.synthetic or config.speak.enabled
    results: dict[str, Any] = {"version": __version__, "recipe": recipe, "synthetic": synthetic}
    results["work_dir"] = str(root)
    ordered = sorted(records.items(), key=lambda item: (item[1].stage, item[0]))
    for _, record in ordered:
        results = _merged(results, record.figures)
    results["stages"] = {name: {"stage": record.stage, **record.usage} for name, record in ordered}
    return results


def _merged(old: dict[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    return old | {
        key: _merged(old.get(key, {}), value) if isinstance(value, dict) else value for key, value in new.items()
    }
