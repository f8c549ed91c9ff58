"""The tables that end a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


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
        if "error" in units["words"] or "acceptance" not in results.get("acts", {})
    ]
    speech = "synthetic speech" if results["synthetic"] else "speech"
    heading = ["model", "set", "word error", "oracle", "density", "phone error", "oracle", "density"]
    title = f"Recipe {results['recipe']}: recognition of {speech}; errors in %"
    parts = [[title, *_table(heading, recognition), *_character_errors(results)]] if recognition else []
    if "acts" in results:
        parts.append(_acts(results["acts"], results.get("model", "-"), speech))
    if accuracy := results.get("emotion", {}).get("accuracy"):
        names = list(next(iter(accuracy.values())))
        rows = [["-", name, *(_cell(row, key) for key in names)] for name, row in accuracy.items()]
        parts.append([f"Emotions of {speech}; accuracy in %", *_table(["model", "set", *names], rows)])
    if "dialogue" in results:
        parts.append(_dialogues(results["dialogue"]))
    if "plan" in results:
        parts.append(_plans(results["plan"], speech))
    root = Path(results["work_dir"])
    root = root.relative_to(Path.cwd()) if root.is_relative_to(Path.cwd()) else root
    places = {
        f"{unit[:-1].capitalize()} lattices": f"export/test/{unit}/lat.txt.gz" for unit in results.get("units", ())
    }
    if "acts" in results:
        places["Acts"] = "export/test/acts.jsonl"
        places |= {"Clusters": "export/clusters.json"} if "discovery" in results["acts"] else {}
    if "emotion" in results:
        places["Emotions"] = "export/test/emotions.jsonl"
    if "test" not in results.get("sets", ["test"]):
        places = {"Model": "model"} if places else {}
    if places:
        places |= {"Model": "model", "All figures": "results.json"}
        parts.append([f"{name + ':':16}{root / path}" for name, path in places.items()])
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _character_errors(results: Mapping[str, Any]) -> list[str]:
    scores = results.get("models", {}).get(results.get("model"), {}).get("scores", {})
    rates = [
        f"{name} {units['words']['character_error']:.1f}"
        for name, units in scores.items()
        if "character_error" in units["words"]
    ]
    return [f"Character error: {', '.join(rates)}"] if rates else []


def _acts(acts: Mapping[str, Any], model: str, speech: str) -> list[str]:
    if not acts["accuracy"]:
        return []
    if "acceptance" in acts:
        keys = "accepted", "exact", "rejected"
        rows = [[model, name, *(_cell(row, key) for key in keys)] for name, row in acts["acceptance"].items()]
        return [f"Acts and slots from {speech}, by the grammar; in %", *_table(["model", "set", *keys], rows)]
    source = acts.get("source", "speech").replace("speech", f"recognised {speech}")
    measure = "agreement with the discovered clusters" if acts.get("discovered") else "accuracy"
    names = list(next(iter(acts["accuracy"].values())))
    rows = [[model, name, *(_cell(row, key) for key in names)] for name, row in acts["accuracy"].items()]
    lines = [f"Dialogue acts from {source}; {measure} in %", *_table(["model", "set", *names], rows)]
    for name, figures in acts.get("evaluation", {}).items():
        if name in ("test", "folds"):
            final = figures["detectors"]["act"]
            facts = [
                "95% interval {:.1f} to {:.1f}".format(*final["interval"]),
                f"macro F1 {final['macro_f1']:.1f}",
                f"calibration error {figures['calibration_error']:.3f}",
                *([f"slot F1 {figures['slot_f1']:.1f}"] if "slot_f1" in figures else []),
                *(f"{role} {own['act']:.1f}" for role, own in figures.get("roles", {}).items()),
            ]
            lines.append(f"Final act, {name}: {'; '.join(facts)}")
    return lines


def _dialogues(dialogue: Mapping[str, Any]) -> list[str]:
    rows = [
        [name, "test", *(_cell(own, key) for key in ("word_error", "success")), f"{own['turns']:.2f}"]
        for name, own in dialogue["systems"].items()
    ]
    title = f"Dialogues with a simulated user, through {dialogue['source']}; error and success in %"
    return [title, *_table(["manager", "set", "word error", "success", "turns"], rows)]


def _plans(plan: Mapping[str, Any], speech: str) -> list[str]:
    tasks = list(plan["table"]["majority label"])
    rows = [
        [variant, who, *(_cell(table[variant], task) for task in tasks)]
        for variant in plan["table"]
        for who, table in (("dasr", plan["table"]), ("paper", plan["paper"]))
        if variant in table
    ]
    lines = [
        "Shared-plan models over the folds; accuracy in %",
        *_table(["speech, labels, history", "by", *tasks], rows),
    ]
    if plan["derived_subtasks"]:
        lines.append("Subtasks are derived from the acts: STCu, STPs and all that reads them are not comparable.")
    if rescoring := plan.get("rescoring"):
        rates = (f"{name} {own['without']} to {own['with']}" for name, own in rescoring["word_error"].items())
        lines.append(f"Word error of the recognised {speech}: {plan['word_error']}.")
        lines.append(
            f"The predicted act moves it: {', '.join(rates)}. It is {'used' if rescoring['used'] else 'not used'}."
        )
    return lines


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
