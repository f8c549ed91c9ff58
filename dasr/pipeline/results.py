"""results.json, and the table that ends a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dasr import __version__
from dasr.pipeline.config import Config
from dasr.pipeline.ledger import Record

DETECTORS = ("drda", "phone_svm", "act")


def collect_results(recipe: str, config: Config, root: Path, records: Mapping[str, Record]) -> dict[str, Any]:
    results: dict[str, Any] = {"version": __version__, "recipe": recipe, "synthetic": config.corpus.synthetic}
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


def summary(results: Mapping[str, Any]) -> str:
    """Empty until something has been scored."""
    recognition = [
        [
            model,
            name,
            *(
                _cell(units.get(unit, {}), key)
                for unit in ("words", "phones")
                for key in ("error", "oracle_error", "depth")
            ),
        ]
        for model, figures in results.get("models", {}).items()
        for name, units in figures.get("scores", {}).items()
    ]
    if not recognition:
        return ""
    speech = "synthetic speech" if results["synthetic"] else "speech"
    heading = ["model", "set", "word error", "oracle", "density", "phone error", "oracle", "density"]
    lines = [f"Recipe {results['recipe']}: recognition of {speech}; errors in %", *_table(heading, recognition)]
    accuracies = results.get("acts", {}).get("accuracy", {})
    if rows := [[results["model"], name, *(_cell(row, key) for key in DETECTORS)] for name, row in accuracies.items()]:
        lines += [
            "",
            f"Dialogue acts from recognised {speech}; accuracy in %",
            *_table(["model", "set", *DETECTORS], rows),
        ]
    if "model" in results:
        root = Path(results["work_dir"])
        root = root.relative_to(Path.cwd()) if root.is_relative_to(Path.cwd()) else root
        lines += [
            "",
            *(
                f"{unit[:-1].capitalize() + ' lattices:':16}{root}/export/test/{unit}/lat.txt.gz"
                for unit in results["units"]
            ),
        ]
        lines += [f"{'Model:':16}{root}/model", f"{'All figures:':16}{root}/results.json"]
    return "\n".join(lines)


def _cell(figures: Mapping[str, float], key: str) -> str:
    return f"{figures[key]:.1f}" if key in figures else "-"


def _table(heading: list[str], rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if i < 2 else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in (heading, *rows)
    ]
