"""A user's own corpus: Kaldi data directories, and optionally lexicon.txt, lm.arpa and classes.yaml beside them."""

from pathlib import Path

from dasr.core.errors import UserError
from dasr.corpus.kaldi_dir import FILES, read_data_dir
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions

EXTRAS = {"lexicon": ["lexicon.txt"], "lm": ["lm.arpa", "lm.arpa.gz"], "classes": ["classes.yaml"]}


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    found = sorted(path.parent.name for path in folder.glob("*/wav.scp"))
    if "train" not in found:
        raise UserError(
            f"{folder} has no train/wav.scp. It should hold the Kaldi data directories train/, test/ and, "
            f"optionally, dev/. Links to them will do. Found: {', '.join(found) or 'none'}."
        )
    # Other directories beside them are often subsets or copies of the training set.
    names = options.parts or [name for name in found if name == "train" or name.startswith(("dev", "test", "eval"))]
    sets = {
        name: read_data_dir(folder / name, options.allow_commands) for name in {"train": None} | dict.fromkeys(names)
    }
    files = [folder, *(folder / name / file for name in sets for file in FILES)]
    extras = {kind: next(filter(Path.exists, map(folder.joinpath, choices)), None) for kind, choices in EXTRAS.items()}
    return Corpus(to_manifests(sets), files, **extras)
