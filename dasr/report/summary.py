"""The tables that end a run, from results.json."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dasr.report.table import Table, cell

Results = Mapping[str, Any]


def summary(results: Results) -> str:
    """Empty until something has been scored."""
    makers = recognition_table, act_table, emotion_table, dialogue_table, plan_table
    parts = [table.text() for make in makers if (table := make(results))]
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
        places |= {"Report": "report.html"} if "report" in results else {}
        parts.append("\n".join(f"{name + ':':16}{root / path}" for name, path in places.items()))
    return "\n\n".join(parts)


def speech_of(results: Results) -> str:
    return "synthetic speech" if results["synthetic"] else "speech"


def corpus_table(sets: Results) -> Table:
    keys = "utterances", "hours", "speakers", "acts", "emotions", "words", "unknown_words"
    shown = [key for key in keys if any(key in own for own in sets.values())]
    rows = [[name, *(f"{own.get(key, 0):,}" for key in shown)] for name, own in sets.items()]
    return Table("", ["set", *(key.replace("_", " ") for key in shown)], rows, labels=1)


def recognition_table(results: Results) -> Table | None:
    keys = "error", "oracle_error", "depth"
    rows = [
        [model, name, *(cell(units.get(unit, {}), key) for unit in ("words", "phones") for key in keys)]
        for model, figures in results.get("models", {}).items()
        for name, units in figures.get("scores", {}).items()
        if "error" in units["words"] or "acceptance" not in results.get("acts", {})
    ]
    scores = results.get("models", {}).get(results.get("model"), {}).get("scores", {})
    rates = [
        f"{name} {cell(own['words'], 'character_error')}"
        for name, own in scores.items()
        if "character_error" in own["words"]
    ]
    heading = ["model", "set", "word error", "oracle", "density", "phone error", "oracle", "density"]
    title = f"Recipe {results['recipe']}: recognition of {speech_of(results)}; errors in %"
    return Table(title, heading, rows, [f"Character error: {', '.join(rates)}"] if rates else []) if rows else None


def act_table(results: Results) -> Table | None:
    acts, model, speech = results.get("acts", {}), results.get("model", "-"), speech_of(results)
    if not acts.get("accuracy"):
        return None
    if "acceptance" in acts:
        keys = "accepted", "exact", "rejected"
        rows = [[model, name, *(cell(row, key) for key in keys)] for name, row in acts["acceptance"].items()]
        return Table(f"Acts and slots from {speech}, by the grammar; in %", ["model", "set", *keys], rows)
    source = acts.get("source", "speech").replace("speech", f"recognised {speech}")
    measure = "agreement with the discovered clusters" if acts.get("discovered") else "accuracy"
    notes = []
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
            notes.append(f"Final act, {name}: {'; '.join(facts)}")
    return _accuracies(f"Dialogue acts from {source}; {measure} in %", model, acts["accuracy"])._replace(notes=notes)


def emotion_table(results: Results) -> Table | None:
    accuracy = results.get("emotion", {}).get("accuracy")
    return _accuracies(f"Emotions of {speech_of(results)}; accuracy in %", "-", accuracy) if accuracy else None


def dialogue_table(results: Results) -> Table | None:
    if not (dialogue := results.get("dialogue")):
        return None
    rows = [
        [name, "test", *(cell(own, key) for key in ("word_error", "success")), f"{own['turns']:.2f}"]
        for name, own in dialogue["systems"].items()
    ]
    title = f"Dialogues with a simulated user, through {dialogue['source']}; error and success in %"
    return Table(title, ["manager", "set", "word error", "success", "turns"], rows)


def plan_table(results: Results) -> Table | None:
    if not (plan := results.get("plan")):
        return None
    tasks, notes = list(plan["table"]["majority label"]), []
    rows = [
        [variant, who, *(cell(table[variant], task) for task in tasks)]
        for variant in plan["table"]
        for who, table in (("dasr", plan["table"]), ("paper", plan["paper"]))
        if variant in table
    ]
    if plan["derived_subtasks"]:
        notes.append("Subtasks are derived from the acts: STCu, STPs and all that reads them are not comparable.")
    if rescoring := plan.get("rescoring"):
        rates = (f"{name} {own['without']} to {own['with']}" for name, own in rescoring["word_error"].items())
        notes.append(f"Word error of the recognised {speech_of(results)}: {plan['word_error']}.")
        notes.append(
            f"The predicted act moves it: {', '.join(rates)}. It is {'used' if rescoring['used'] else 'not used'}."
        )
    return Table(
        "Shared-plan models over the folds; accuracy in %", ["speech, labels, history", "by", *tasks], rows, notes
    )


def _accuracies(title: str, model: str, accuracy: Results) -> Table:
    names = list(next(iter(accuracy.values())))
    rows = [[model, name, *(cell(row, key) for key in names)] for name, row in accuracy.items()]
    return Table(title, ["model", "set", *names], rows)
