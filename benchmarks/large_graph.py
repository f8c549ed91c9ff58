"""Builds and decodes a graph of all of CMUdict and millions of n-grams, with dasr and with Kaldi.

WORK is the folder that versus_kaldi.py filled, from English speech. The language model is a trigram of the training
transcripts and of generated text.
"""

import shutil
from pathlib import Path

import click
import numpy as np
from kaldi import Kaldi
from process import FOLDER, markdown, run_dasr

from dasr.core.files import read_json, write_lines
from dasr.corpus.utterance import read_utterances
from dasr.lang.arpa import arpa_lines
from dasr.lang.dictionary import cmudict_path, read_dictionary, write_dictionary
from dasr.lang.kneser_ney import train_ngram
from dasr.lang.lexicon import Lexicon, phone_set

MODEL = "tri2"


def generate(texts: list[str], tokens: int, folder: Path) -> int:
    """Writes lexicon.txt and lm.arpa. Generated words follow Zipf's law, ranked as in the transcripts."""
    dictionary = {word.upper(): variants for word, variants in read_dictionary(cmudict_path()).items()}
    lexicon, rng = Lexicon.build(dictionary, phone_set(dictionary)), np.random.default_rng(0)
    real = [np.array([lexicon.ids[word] for word in text.split() if word in lexicon.ids], int) for text in texts]
    size = len(lexicon.words)
    ranked = 1 + np.argsort(-np.bincount(np.concatenate(real), minlength=size)[1:] + rng.random(size - 1) / 2)
    weights = 1 / np.arange(1, size) ** 1.1
    words = rng.permutation(np.append(ranked, rng.choice(ranked, tokens, p=weights / weights.sum())))
    model = train_ngram([*real, *np.array_split(words, len(words) // 20)], size, 3)
    write_dictionary(folder / "lexicon.txt", dictionary)
    write_lines(folder / "lm.arpa", arpa_lines(model, lexicon.words))
    return len(model.keys) - 1


@click.command(help=__doc__)
@click.argument("corpus", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.option("--tokens", default=1_700_000, help="Words of generated text.")
@click.option("--utterances", default=40, help="Test utterances to decode.")
@click.option("--nj", default=2)
def main(corpus: Path, work: Path, tokens: int, utterances: int, nj: int) -> None:
    kaldi, task, ours = Kaldi(work / "0/kaldi", nj), work / "large/corpus", work / "large/dasr"
    train, test = (read_utterances(work / "0/dasr/data/manifests", name) for name in ("train", "test"))
    ngrams = generate([utterance.text or "" for utterance in train], tokens, task)
    kaldi.write_set("few", test[:: len(test) // utterances])
    for name in ("dev", "test"):
        shutil.copytree(kaldi.folder / "data/few", task / name, dirs_exist_ok=True)
    shutil.copytree(corpus / "train", task / "train", dirs_exist_ok=True)

    # The model is the one that was trained beside Kaldi's, with no adaptation.
    settings = read_json(work / "0/settings.json") | {"decode.compare": "[]", "decode.model": MODEL}
    shutil.copytree(work / "0/dasr", work / "large/source", dirs_exist_ok=True)
    run_dasr(corpus, work / "large/source", settings, "--stage", "9", "--stop-stage", "9")
    reuse = {"adapt.model": work / "large/source/model", "adapt.iterations": 0, "decode.units": "[words]"}
    reuse["search.words.beam"] = settings["search.words.beam"]
    results, _ = run_dasr(task, ours, reuse, "--nj", str(nj), "--stop-stage", "8")
    stages, decoding = results["stages"], results["models"]["mllr"]["decode_seconds"]
    stages["08_decode.mllr"]["seconds"] -= decoding["dev"]

    kaldi.features("few")
    sides = {
        "Lexicon and language model": (
            kaldi.prepare_lang(task / "lexicon.txt", task / "lm.arpa", "large", "lang"),
            "03",
        ),
        "Graph": (kaldi.graph(MODEL, "large"), "08_build"),
        "Decoding": (kaldi.decode(MODEL, lang="large", data="few")[0], "08_decode."),
    }
    rows = []
    for name, (theirs, prefix) in sides.items():
        steps = [usage for step, usage in stages.items() if step.startswith(prefix)]
        rows.append(
            {"Step": name, "Kaldi, s": theirs.seconds, "dasr, s": sum(step["seconds"] for step in steps)}
            | {"Kaldi, MB": theirs.megabytes, "dasr, MB": max(step["peak_memory_mb"] for step in steps)}
        )
    arcs = results["models"]["mllr"]["graphs"]["words"]["arcs"]
    click.echo(f"{ngrams:,} n-grams; dasr's graph has {arcs:,} arcs.\n\n{markdown(rows)}")


if __name__ == "__main__":
    main()
