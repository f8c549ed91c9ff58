"""A user's own corpus: a table, Kaldi data directories or lhotse manifests, and optional files beside them."""

from pathlib import Path

from dasr.core.errors import UserError
from dasr.corpus.audio import AUDIO_SUFFIXES
from dasr.corpus.kaldi_dir import FILES, read_data_dir
from dasr.corpus.lhotse_files import find_manifests, read_manifests
from dasr.corpus.manifests import Corpus, to_manifests
from dasr.corpus.options import CorpusOptions
from dasr.corpus.table import read_table
from dasr.corpus.utterance import Utterance

TABLES = ("utterances.csv", "utterances.tsv", "utterances.txt")
EXTRAS = {"lexicon": ["lexicon.txt"], "lm": ["lm.arpa", "lm.arpa.gz"], "classes": ["classes.yaml"]}
LATTICES = {"nbest.jsonl": "words", "words": "words", "phones": "phones"}  # a later one wins


def prepare(folder: Path, options: CorpusOptions) -> Corpus:
    problems, files, lattices = list[str](), [folder], {}
    # Without audio, turns are text, or another recogniser's lattices.
    spoken = any(folder.glob("*/wav.scp"))
    marks = ["wav.scp"] if spoken else ["text", "utt2act", "utt2spk"]
    found = sorted({path.parent.name for mark in marks for path in folder.glob(f"*/{mark}") if path.is_file()})
    if "train" in found or spoken or (found and (folder / "grammar.yaml").exists()):
        # Other directories beside them are often subsets or copies of the training set.
        names = options.parts or [name for name in found if name == "train" or name.startswith(("dev", "test", "eval"))]
        names = list(dict.fromkeys(["train"] * ("train" in found) + names))
        known = options.known_roles
        sets = {name: read_data_dir(folder / name, problems, options.allow_commands, spoken, known) for name in names}
        files += [folder / name / file for name in sets for file in (*FILES, *LATTICES)]
        for name in () if spoken else sets:
            lattices[name] = {unit: folder / name / f for f, unit in LATTICES.items() if (folder / name / f).exists()}
    elif table := next((path for path in sorted(folder.iterdir()) if path.name.lower() in TABLES), None):
        sets = read_table(table, problems, options.known_roles)
        files.append(table)
    elif manifests := find_manifests(folder):
        sets = read_manifests(manifests, options, problems)
        files += [path for kinds in manifests.values() for paths in kinds.values() for path in paths]
    else:
        sets = {"train": _bare_audio(folder)}
    extras = {kind: next(filter(Path.exists, map(folder.joinpath, choices)), None) for kind, choices in EXTRAS.items()}
    return Corpus(to_manifests(sets, problems), files, extras["lexicon"], extras["lm"], extras["classes"], lattices)


def _bare_audio(folder: Path) -> list[Utterance]:
    paths = sorted(folder.iterdir())
    sheets = [path.name for path in paths if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".xls", ".ods")]
    if sheets:
        raise UserError(
            f'{folder} has {sheets[0]}, but no utterances.csv. Save the table under that name, as "CSV UTF-8".'
        )
    if not (audio := [Utterance.of_file(path) for path in paths if path.suffix.lower() in AUDIO_SUFFIXES]):
        raise UserError(
            f"{folder} has no train/wav.scp, utterances.csv, lhotse manifests or audio. It should hold that table, "
            "those manifests, or the Kaldi data directories train/, test/ and, optionally, dev/. Links will do."
        )
    return audio
