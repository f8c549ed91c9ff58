"""From a reader's corpus to the work folder's manifests."""

from pathlib import Path
from typing import Any

from dasr.core.errors import UserError
from dasr.core.files import write_json, write_json_lines
from dasr.corpus.manifests import Corpus
from dasr.corpus.options import CorpusOptions, SpeakOptions
from dasr.corpus.sets import only_emotions, save_sets, split_sets
from dasr.lang.mandarin import segmented
from dasr.pipeline.noisy import noisy_sets
from dasr.pipeline.speak import speak_sets
from dasr.pipeline.work import WorkDir

FOLDER = "data/manifests"


def prepare_corpus(
    work: WorkDir, corpus: Corpus, options: CorpusOptions, speak: SpeakOptions, pretrained: bool = False
) -> dict[str, Any]:
    """Returns what corpus.json holds. Its relative paths start at the work folder."""
    recognised = bool(corpus.hypotheses or corpus.lattices.get("train")) and not speak.enabled
    sets = split_sets(corpus.sets, options, recognised, pretrained)
    segments = [segment for _, supervisions in sets.values() for segment in supervisions if segment.text]
    if not corpus.lexicon and sum(" " not in segment.text for segment in segments) > 0.8 * len(segments):
        for segment in segments:  # Chinese, as it is written
            segment.text = segmented(segment.text)
    if speak.enabled:
        if sets["train"].recordings:
            raise UserError("speak.enabled is for a corpus without audio, and this one has audio.")
        sets = speak_sets(sets, speak, work.output("data/speech"), work.root / "data/speech", work.executor)
    if options.snrs:
        work.watch(filter(None, [noise := options.noise or corpus.noise]))
        sets |= noisy_sets(
            sets, noise, options.snrs, work.output("data/speech"), work.root / "data/speech", work.executor
        )
    summaries = save_sets(sets, work.output(FOLDER))

    lattices: dict[str, dict[str, str]] = {}
    for name, (_, supervisions) in sets.items() if not speak.enabled else ():
        own = corpus.lattices.get(name if name in corpus.sets else "train", {})
        lattices[name] = {unit: str(path) for unit, path in own.items()}
        if corpus.hypotheses:
            lattices[name]["words"] = path = f"{FOLDER}/words_{name}.jsonl"
            write_json_lines(work.output(path), ({"id": s.id, **corpus.hypotheses[s.id]} for s in supervisions))
    classes = corpus.classes
    if classes and not isinstance(classes, Path):
        write_json(work.output(f"{FOLDER}/classes.json"), classes)
        classes = Path(FOLDER, "classes.json")
    files = {"lexicon": corpus.lexicon, "lm": corpus.lm, "classes": classes, "grammar": corpus.grammar}
    spoken = bool(sets["train"].recordings) or not sets["train"].supervisions
    description = {
        "sets": summaries,
        "audio": spoken,
        "only_emotions": only_emotions(sets["train"]),
        "lattices": lattices,
    }
    return description | {kind: str(path) if path else None for kind, path in files.items()}
