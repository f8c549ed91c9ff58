"""A user's own corpus: Kaldi data directories, and optionally lexicon.txt, lm.arpa and classes.yaml beside them."""

from pathlib import Path

from dasr.core.errors import UserError
from dasr.corpus.kaldi_dir import FILES, read_data_dir
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions

EXTRAS = {"lexicon": ["lexicon.txt"], "lm": ["lm.arpa", "lm.arpa.gz"], "classes": ["classes.yaml"]}
LATTICES = {"nbest.jsonl": "words", "words": "words", "phones": "phones"}  # a later one wins


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    # Without audio, turns are text, or another recogniser's lattices.
    spoken = any(folder.glob("*/wav.scp"))
    marks = ["wav.scp"] if spoken else ["text", "utt2act", "utt2spk"]
    found = sorted({path.parent.name for mark in marks for path in folder.glob(f"*/{mark}")})
    if "train" not in found and not (spoken or (folder / "grammar.yaml").exists()):
        raise UserError(
            f"{folder} has no train/wav.scp{'' if spoken else ' or train/text'}. It should hold the Kaldi data "
            f"directories train/, test/ and, optionally, dev/. Links to them will do. "
            f"Found: {', '.join(found) or 'none'}."
        )
    # Other directories beside them are often subsets or copies of the training set.
    names = options.parts or [name for name in found if name == "train" or name.startswith(("dev", "test", "eval"))]
    names = list(dict.fromkeys(["train"] * ("train" in found) + names))
    sets = {name: read_data_dir(folder / name, options.allow_commands, spoken) for name in names}
    files = [folder, *(folder / name / file for name in sets for file in (*FILES, *LATTICES))]
    extras = {kind: next(filter(Path.exists, map(folder.joinpath, choices)), None) for kind, choices in EXTRAS.items()}
    lattices = {
        name: {unit: folder / name / file for file, unit in LATTICES.items() if (folder / name / file).exists()}
        for name in sets
        if not spoken
    }
    return Corpus(to_manifests(sets), files, extras["lexicon"], extras["lm"], extras["classes"], lattices)
