"""Kaldi's standard GMM recipe, run through its own scripts at their default settings."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from process import Usage, timed

import dasr
from dasr.core.files import write_lines
from dasr.corpus.utterance import Utterance
from dasr.lang.dictionary import read_dictionary
from dasr.lang.lexicon import phone_set

TRAINERS = {"tri1": "train_deltas", "tri2": "train_lda_mllt", "tri3": "train_sat"}
LM_WEIGHTS = range(7, 18, 2)
MONO_UTTERANCES = 1000


class Kaldi:
    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder, self.jobs = folder, jobs

    @classmethod
    def create(cls, binaries: Path, scripts: Path, folder: Path, jobs: int) -> "Kaldi":
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for name in ("steps", "utils"):
            (folder / name).symlink_to(scripts / name)
        path = shlex.quote(f"{folder}/utils:{folder}/utils/parallel:{binaries}")
        write_lines(folder / "path.sh", [f"export PATH={path}:$PATH LC_ALL=C OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1"])
        write_lines(folder / "conf/mfcc.conf", ["--use-energy=false"])
        return cls(folder, jobs)

    def run(self, name: str, *commands: str) -> Usage:
        return timed(["bash", "-ec", "; ".join([". ./path.sh", *commands])], self.folder / "logs" / name, self.folder)

    def output(self, command: str) -> str:
        shell = ["bash", "-eo", "pipefail", "-c", f". ./path.sh; {command} 2>&1"]
        return subprocess.run(shell, cwd=self.folder, capture_output=True, text=True, check=True).stdout

    def write_set(self, name: str, utterances: Sequence[Utterance], ranks: dict[str, int] | None = None) -> None:
        """Utterances must be whole files. Kaldi orders them by id, so `ranks` reorders the speakers."""
        rows = []
        for u in utterances:
            speaker = f"{ranks[u.speaker]:06d}" if ranks else u.speaker
            rows.append((f"{speaker}-{u.id}" if ranks else u.id, u.audio.location, u.text, speaker))
        for column, file in enumerate(("wav.scp", "text", "utt2spk"), 1):
            write_lines(self.folder / "data" / name / file, (f"{row[0]} {row[column]}" for row in sorted(rows)))
        self.run(f"{name}-data", f"utils/utt2spk_to_spk2utt.pl data/{name}/utt2spk >data/{name}/spk2utt")

    def prepare_lang(self, lexicon: Path, arpa: Path, lang: str = "lang", like: str = "") -> Usage:
        """With `like`, phones are numbered as in that earlier lang folder."""
        entries, folder = read_dictionary(lexicon), self.folder / f"data/{lang}_dict"
        entries["<unk>"] = [("SPN",)]
        write_lines(folder / "lexicon.txt", (f"{w} {' '.join(p)}" for w in sorted(entries) for p in entries[w]))
        phones = phone_set(entries)
        lists = {"silence_phones": phones[:2], "optional_silence": phones[:1], "nonsilence_phones": phones[2:]}
        for name, lines in (lists | {"extra_questions": phones[:0]}).items():
            write_lines(folder / f"{name}.txt", lines)
        table = f"--phone-symbol-table data/{like}/phones.txt" if like else ""
        return self.run(
            lang,
            f"utils/prepare_lang.sh {table} data/{lang}_dict '<unk>' data/{lang}_tmp data/{lang}",
            f"arpa2fst --disambig-symbol='#0' --read-symbol-table=data/{lang}/words.txt "
            f"{shlex.quote(str(arpa))} data/{lang}/G.fst",
        )

    def features(self, *sets: str) -> Usage:
        commands = (f"steps/make_mfcc.sh --nj {self.jobs} data/{s}; steps/compute_cmvn_stats.sh data/{s}" for s in sets)
        return self.run("features", *commands)

    def train(self, model: str, below: str | None, leaves: int, gaussians: int) -> Usage:
        """The time includes aligning with the model below."""
        if below is None:
            count = min(MONO_UTTERANCES, len((self.folder / "data/train/text").read_text().splitlines()))
            self.run("subset", f"utils/subset_data_dir.sh --shortest data/train {count} data/short")
            return self.run(model, f"steps/train_mono.sh --nj {self.jobs} data/short data/lang exp/{model}")
        return self.run(
            model,
            f"steps/align_si.sh --nj {self.jobs} data/train data/lang exp/{below} exp/{below}_ali",
            f"steps/{TRAINERS[model]}.sh {leaves} {gaussians} data/train data/lang exp/{below}_ali exp/{model}",
        )

    def graph(self, model: str, lang: str = "lang") -> Usage:
        """From L and G, as dasr does for each model: what an earlier graph left behind is removed first."""
        self.run("clean", f"rm -rf data/{lang}/tmp")
        return self.run(f"{model}-{lang}-graph", f"utils/mkgraph.sh data/{lang} exp/{model} exp/{model}/graph_{lang}")

    def decode(self, model: str, beam: float = 13, lang: str = "lang", data: str = "test") -> tuple[Usage, Path]:
        script, out = "decode_fmllr" if model == "tri3" else "decode", f"exp/{model}/decode_{lang}_{beam:g}"
        options = f"--nj {self.jobs} --beam {beam} --skip-scoring true"
        usage = self.run(
            Path(out).name + model, f"steps/{script}.sh {options} exp/{model}/graph_{lang} data/{data} {out}"
        )
        return usage, self.folder / out

    def word_error(self, decoded: Path, lang: str = "lang", data: str = "test") -> float:
        """By dasr's scorer, at the language-model weight that is best on this very set."""
        rates = []
        for weight in LM_WEIGHTS:
            best = f"lattice-best-path --lm-scale={weight} {archive(decoded)} ark,t:- 2>/dev/null"
            write_lines(decoded / "best.txt", [self.output(f"{best} | utils/int2sym.pl -f 2- data/{lang}/words.txt")])
            rates.append(dasr.score(self.folder / f"data/{data}/text", decoded / "best.txt").rate)
        return min(rates)

    def oracle(self, lattices: str, symbols: Path) -> tuple[float, float]:
        """Lattice depth and oracle error, by Kaldi's own tools. Unknown words are errors; <unk> on an arc is free."""
        ids = dict(line.split() for line in symbols.read_text().splitlines())
        lines = (line.split() for line in (self.folder / "data/test/text").read_text().splitlines())
        absent = str(len(ids) + 1)
        write_lines(
            self.folder / "ref.txt", (" ".join([key, *(ids.get(w, absent) for w in words)]) for key, *words in lines)
        )
        depth = self.output(f"lattice-depth {lattices} ark:/dev/null")
        wild = f"--wildcard-symbols={ids['<unk>']}" if "<unk>" in ids else ""
        oracle = self.output(f"lattice-oracle {wild} {lattices} ark:ref.txt ark:/dev/null")
        return float(re.findall(r"Overall density is (\S+)", depth)[0]), float(
            re.findall(r"Overall %WER (\S+)", oracle)[0]
        )


def archive(folder: Path, then: str = "") -> str:
    """Kaldi's name for a folder's lattices, passed through the command `then`."""
    return shlex.quote(f"ark:gunzip -c {shlex.quote(str(folder))}/lat.*.gz |{f' {then} ark:- ark:- |' if then else ''}")
