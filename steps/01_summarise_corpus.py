"""Summarise the corpus."""

from collections import Counter
from pathlib import Path

from dasr.cli import run_step
from dasr.core.files import read_json_lines
from dasr.corpus.utterance import manifest_path
from dasr.lang.prepare import choose_pronouncer
from dasr.lang.text import bare, tokens
from dasr.pipeline.step import Figures, stage
from dasr.pipeline.work import WorkDir
from dasr.report.summary import corpus_table


@stage(1, reads=["data/manifests"], options=["lexicon.path"])
def summarise_corpus(work: WorkDir, lexicon: Path | None) -> Figures:
    counts: dict[str, Counter[str]] = {}
    for name in work.corpus["sets"]:
        rows = read_json_lines(manifest_path(work.input("data/manifests"), "supervisions", name))
        written, counts[name] = Counter(word for row in rows for word in tokens(row.get("text", ""))), Counter()
        for word, count in written.items():
            counts[name][bare(word)] += count
        del counts[name][""]
    every = sum(counts.values(), Counter[str]())
    pronouncer = choose_pronouncer(counts["train"], work.corpus_file("lexicon", lexicon), list(every), guess=False)
    unknown = [word for word, _ in every.most_common() if pronouncer.lacks(word)]
    sets = {
        name: {"words": own.total(), "unknown_words": sum(own[word] for word in unknown)}
        for name, own in counts.items()
    }
    work.say(corpus_table({name: work.corpus["sets"][name] | own for name, own in sets.items()}).text())
    if unknown:
        work.say(f"Commonest unknown words: {', '.join(f'{word} ({every[word]})' for word in unknown[:10])}")
    return {"sets": sets}


if __name__ == "__main__":
    run_step(__file__)
