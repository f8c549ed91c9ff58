"""From a work folder's utterances, and what was heard in them, to the turns that detectors read."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dasr.acoustic.interface import Unit
from dasr.acts.turn import Turn
from dasr.core.arrays import IntArray
from dasr.core.errors import UserError, listing
from dasr.core.files import keyed_lines
from dasr.corpus.utterance import Utterance
from dasr.decode.batch import listed_words, stored_lattices
from dasr.decode.new_words import with_new_words
from dasr.decode.references import spoken_phones
from dasr.lang.dictionary import Dictionary
from dasr.lang.prepare import choose_pronouncer
from dasr.lattice.hypothesis import Hypothesis
from dasr.lattice.readout import Readout
from dasr.pipeline.hypotheses import Heard, as_phones, from_lattice, read_heard, words_of
from dasr.pipeline.language import corpus_classes
from dasr.pipeline.training import Transcripts
from dasr.pipeline.work import WorkDir, has_audio
from dasr.search.alignment import Alignments

log = logging.getLogger(__name__)

TURN_DATA = ["data/manifests", "data/lang", "data/lm"]  # what `corpus_turns` reads
TURN_DATA += [f"exp/{{model}}/{part}" for part in ("model", "decode", "crossfit", "scores")]
MOST_MISSING = 0.5  # of a set's utterances, in another recogniser's output

ByIndex = Mapping[int, Heard]
Said = tuple[tuple[str, ...], tuple[str, ...]]  # a transcript's words and phones


class TurnSet(NamedTuple):
    """In the order of their ids."""

    turns: list[Turn]
    utterances: list[Utterance]


@dataclass(frozen=True)
class CorpusTurns:
    sets: dict[str, TurnSet]
    classes: dict[str, list[str]]
    source: str  # "speech", "text" or "another recogniser's output"
    dictionary: Dictionary | None = None  # what gave the phones, if there was no audio


def assign_folds(utterances: Sequence[Utterance], count: int, most: int) -> list[IntArray]:
    """Deals out whole dialogues at random, until there are about `most` utterances with acts."""
    dialogues = defaultdict(list)
    for index, utterance in enumerate(utterances):
        if utterance.act is not None:
            dialogues[utterance.dialogue or index].append(index)
    groups = list(dialogues.values())
    if len(groups) < count:
        groups = [[index] for group in groups for index in group]
    groups = [groups[index] for index in np.random.default_rng(0).permutation(len(groups))]
    # A rare act must not miss the sample, so the first dialogue with each act is always in it.
    firsts = {utterances[index].act: number for number, group in reversed(list(enumerate(groups))) for index in group}
    enough = int(np.searchsorted(np.cumsum([len(group) for group in groups]), most)) + 1
    groups = [group for number, group in enumerate(groups) if number < enough or number in firsts.values()]
    return [np.sort(np.concatenate(groups[fold::count])) for fold in range(min(count, len(groups)))]


def make_turns(
    utterances: Sequence[Utterance], words: ByIndex, phones: ByIndex, transcripts: Mapping[int, Said] = {}
) -> list[Turn]:
    """In the order of their ids. An utterance that is not in `words` was not recognised, and is its transcript."""
    turns, latest = [], dict[str | None, Turn]()
    for index in sorted(range(len(utterances)), key=lambda index: utterances[index].turn or 0):
        u, said = utterances[index], transcripts.get(index)
        own = [Heard((Hypothesis(tokens),)) for tokens in said or ((), ())]
        own = [words[index], phones.get(index, own[1])] if index in words else own
        turn = Turn(
            u.id,
            own[0].hypotheses,
            own[1].hypotheses,
            u.speaker,
            u.context,
            previous=latest.get(u.dialogue),
            alone=u.dialogue is None,
            word_transcript=said[0] if said else None,
            phone_transcript=said[1] if said else None,
            slots=u.slots,
            context_slots=u.context_slots or (),
            role=u.role,
            times=(u.start, u.end) if u.end else None,
            word_graph=own[0].graph,
            phone_graph=own[1].graph,
        )
        if u.dialogue is not None and u.role != "system":
            latest[u.dialogue] = turn
        turns.append(turn)
    return sorted(turns, key=lambda turn: turn.id)


def decoded(unit: Unit, folders: Sequence[Path], readout: Readout, count: int) -> ByIndex:
    heard: dict[int, Heard] = {}
    for folder in folders:
        own = with_new_words(readout, listed_words(folder, unit))
        heard |= {index: from_lattice(lattice, own, count) for index, lattice in stored_lattices(folder, unit)}
    return heard


def corpus_turns(
    work: WorkDir, count: int, lexicon: Path | None, acoustic_scale: float | None, names: Sequence[str] = ()
) -> CorpusTurns:
    """Of the named sets, or of all, with up to `count` hypotheses each.

    `lexicon` and `acoustic_scale` are for a corpus without audio.
    """
    classes = corpus_classes(work)
    utterances = {name: work.utterances(name) for name in names or work.corpus["sets"]}
    if has_audio(work.root):
        turns, source, dictionary = _spoken_turns(work, utterances, count), "speech", None
    else:
        turns, dictionary = _written_turns(work, utterances, count, lexicon, acoustic_scale)
        source = "another recogniser's output" if any(work.corpus["lattices"].values()) else "text"
    sets = {name: TurnSet(own, sorted(utterances[name], key=lambda u: u.id)) for name, own in turns.items()}
    return CorpusTurns(sets, classes, source, dictionary)


def _spoken_turns(work: WorkDir, utterances: Mapping[str, list[Utterance]], count: int) -> dict[str, list[Turn]]:
    lexicon, readouts = work.lexicon(), {unit: work.readout(unit) for unit in work.decoded_units()}
    sentences = Transcripts.read(work).sentences()
    path = work.input("exp/{model}/model/alignments.npz")
    aligned = spoken_phones(Alignments.load(path) if path.exists() else None, sentences, lexicon)
    turns = {}
    for name, own in utterances.items():
        if name == "train":
            folders = sorted(work.input("exp/{model}/crossfit").glob("fold*"))
            said = {i: (tuple(lexicon.words[w] for w in sentences[i]), tuple(p)) for i, p in enumerate(aligned)}
        else:
            folders = [work.input(f"exp/{{model}}/decode/{name}")]
            said = _references(work.input(f"exp/{{model}}/scores/{name}"), own)
        heard = {unit: decoded(unit, folders, readout, count) for unit, readout in readouts.items()}
        turns[name] = make_turns(own, heard["words"], heard.get("phones", {}), said)
    return turns


def _references(folder: Path, utterances: Sequence[Utterance]) -> dict[int, Said]:
    phones = keyed_lines(path) if (path := folder / "phones.ref.txt").exists() else {}
    said = ((index, u.text, phones.get(u.id, (0, ""))[1]) for index, u in enumerate(utterances) if u.text is not None)
    return {index: (words_of(text), tuple(own.split())) for index, text, own in said}


def _written_turns(
    work: WorkDir, utterances: Mapping[str, list[Utterance]], count: int, lexicon: Path | None, scale: float | None
) -> tuple[dict[str, list[Turn]], Dictionary]:
    heard: dict[str, dict[str, ByIndex]] = {name: {} for name in utterances}
    for name in utterances:
        for unit, path in work.corpus["lattices"].get(name, {}).items():
            if Path(path).is_absolute():
                work.watch([path, *Path(path).glob("*")])
            heard[name][unit] = _outside(work.root / path, utterances[name], count, scale)
    texts = {
        name: {i: words_of(u.text) for i, u in enumerate(own) if u.text is not None} for name, own in utterances.items()
    }
    first = "train" if "train" in utterances else next(iter(utterances))
    lists = (one.hypotheses[0].tokens for one in heard[first].get("words", {}).values() if one.hypotheses)
    spoken = Counter(word for words in (*texts[first].values(), *lists) for word in words)
    pronouncer = choose_pronouncer(spoken, work.corpus_file("lexicon", lexicon), (), guess=True)
    turns = {}
    for name, own in utterances.items():
        words, written = heard[name].get("words", {}), list(texts[name].values())
        if not words and any(heard.values()):
            log.warning('The set "%s" has no recogniser\'s output, so its transcripts are read.', name)
        if "phones" in heard[name] and not words:
            raise UserError(f'The set "{name}" has phone lattices, but no word lattices or N-best lists.')
        phones = heard[name].get("phones") or dict(zip(words, as_phones(list(words.values()), pronouncer), strict=True))
        said = dict(zip(texts[name], zip(written, pronouncer.spell(written), strict=True), strict=True))
        turns[name] = make_turns(own, words, phones, said)
    return turns, pronouncer.dictionary


def _outside(path: Path, utterances: Sequence[Utterance], count: int, acoustic_scale: float | None) -> ByIndex:
    """An utterance that the file lacks gets no hypothesis."""
    indexes = {u.id: index for index, u in enumerate(utterances)}
    found = {indexes[line.id]: heard for line, heard in read_heard(path, count, acoustic_scale, indexes)}
    missing = [f'"{u.id}"' for index, u in enumerate(utterances) if index not in found and u.role != "system"]
    if len(missing) > MOST_MISSING * len(utterances):
        raise UserError(
            f"{path} lacks {len(missing)} of {len(utterances)} utterances. Check its ids:\n{listing(missing)}"
        )
    if missing:
        log.warning("%s lacks %d utterance(s), which are taken as empty:\n%s", path, len(missing), listing(missing))
    return {index: found.get(index, Heard()) for index in indexes.values()}
