"""From a reader's corpus to the work folder's manifests."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from dasr.core.errors import UserError
from dasr.core.files import write_json, write_json_lines
from dasr.corpus.manifests import Corpus, Manifests, save_manifests
from dasr.corpus.options import CorpusOptions, SpeakOptions
from dasr.corpus.sets import is_untranscribed, split_sets, summary
from dasr.lang.mandarin import segmented
from dasr.lang.numbers import has_digits, spell_numbers
from dasr.lang.prepare import choose_pronouncer
from dasr.lang.text import mostly_han, tokens
from dasr.pipeline.long_audio import cut_recordings
from dasr.pipeline.noisy import noisy_sets
from dasr.pipeline.work import WorkDir

FOLDER = "data/manifests"
SAMPLE_TEXTS = 5000  # that decide whether a corpus is in CMUdict's language


def prepare_corpus(
    work: WorkDir,
    corpus: Corpus,
    options: CorpusOptions,
    speak: SpeakOptions,
    pretrained: bool = False,
    lexicon: Path | None = None,
) -> dict[str, Any]:
    """Returns what corpus.json holds. Its relative paths start at the work folder."""
    recognised = bool(corpus.hypotheses or corpus.lattices.get("train")) and not speak.enabled
    sets = split_sets(corpus.sets, options, recognised, pretrained)
    _normalise(work, sets, lexicon or corpus.lexicon, speak.enabled or any(own.spoken for own in sets.values()))
    speech = work.output("data/speech"), work.root / "data/speech", work.executor
    if speak.enabled:
        from dasr.pipeline.speak import speak_sets  # SciPy takes half a second to import

        if sets["train"].spoken:
            raise UserError("speak.enabled is for a corpus without audio, and this one has audio.")
        sets = speak_sets(sets, speak, *speech)
    for name in sets.keys() - {"train"}:
        sets[name] = sets[name]._replace(utterances=cut_recordings(*sets[name], work.executor))
    if options.snrs:
        work.watch(filter(None, [noise := options.noise or corpus.noise]))
        sets |= noisy_sets(sets, noise, options.snrs, *speech)
    for name, own in sets.items():
        save_manifests(own, work.output(FOLDER), name)

    lattices: dict[str, dict[str, str]] = {}
    for name, (utterances, _) in sets.items() if not speak.enabled else ():
        paths = corpus.lattices.get(name if name in corpus.sets else "train", {})
        lattices[name] = {unit: str(path) for unit, path in paths.items()}
        if corpus.hypotheses:
            lattices[name]["words"] = path = f"{FOLDER}/words_{name}.jsonl"
            write_json_lines(work.output(path), ({"id": u.id, **corpus.hypotheses[u.id]} for u in utterances))
    classes = corpus.classes
    if classes and not isinstance(classes, Path):
        write_json(work.output(f"{FOLDER}/classes.json"), classes)
        classes = Path(FOLDER, "classes.json")
    files = {"lexicon": corpus.lexicon, "lm": corpus.lm, "classes": classes, "grammar": corpus.grammar}
    description = {
        "sets": {name: summary(sets[name]) for name in sorted(sets)},
        "audio": any(own.spoken for own in sets.values()),
        "untranscribed": is_untranscribed(sets["train"]) or not (sets["train"].utterances or pretrained),
        "lattices": lattices,
    }
    return description | {kind: str(path) if path else None for kind, path in files.items()}


def _normalise(work: WorkDir, sets: dict[str, Manifests], lexicon: Path | None, spoken: bool) -> None:
    """Cuts Chinese into words, or spells out the numbers in English speech."""
    texts = [u.text for own in sets.values() for u in own.utterances if u.text]
    change: Callable[[str], str]
    if mostly_han(texts):
        if lexicon or sum(" " not in text for text in texts) <= 0.8 * len(texts):
            return
        change = segmented
    elif spoken and any(map(has_digits, texts)):
        work.watch(filter(None, [lexicon]))
        sample = texts[:: len(texts) // SAMPLE_TEXTS + 1]
        words = Counter(word for text in sample for word in tokens(text) if not has_digits(word))
        change = partial(spell_numbers, knows=choose_pronouncer(words, lexicon, (), guess=False).speller.knows)
    else:
        return
    for utterances, _ in sets.values():
        for index, utterance in enumerate(utterances):
            if utterance.text and (text := change(utterance.text)) != utterance.text:
                utterances[index] = replace(utterance, text=text)
