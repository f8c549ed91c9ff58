"""Reruns the benchmarks, or those NAMED, and writes their tables into docs/. All of them take some hours.

DATA holds the corpora an4, barista, crosswoz, dstc2, emodb and maptask, and the tasks task-an4 and task-librispeech.
A benchmark that lacks its data or its peer is skipped, and its table stays as it was.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
from process import FOLDER

from dasr import __version__
from dasr.core.files import write_lines

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"
KALDI = "--kaldi-bin {kaldi_bin} --kaldi-s5 {kaldi_s5}"
MANAGERS = "--set dialogue.compare=true --set dialogue.sweep=[5,15,35,45]"
EVERY_DETECTOR = (
    "--set acts.compare=[drda_published,lsa,naive_bayes,cooccurrence,word_svm,maxent,keyword_lsa,word_hmm] "
    "--stop-stage 10"
)
PAPERS = "papers.py drda affective phoneme-kernel"
BARISTA = "run --recipe barista --corpus-dir {barista} --work-dir {work}/barista"
EMODB = "run --recipe emodb --corpus-dir {emodb} --work-dir {work}/emodb"
# In order, since some read another's work. `run` is dasr's; what the scripts print goes on the page.
BENCHMARKS = {
    "accuracy": ["accuracy.py {an4} {librispeech} {work}/accuracy"],
    "kaldi-an4": [f"versus_kaldi.py {{an4_task}} {{work}}/an4 {KALDI} --leaves 1800 --gaussians 9000 --orderings 5"],
    "kaldi-librispeech": [f"versus_kaldi.py {{librispeech}} {{work}}/kaldi {KALDI} --leaves 2000 --gaussians 10000"],
    "beams": ["beams.py {librispeech} {work}/kaldi {docs}/beams.png --beams 8,10,12"],
    "threads": ["devices.py {librispeech} {work}/threads cpu:1 cpu:2"],
    "searches": ["searches.py {work}/threads/cpu2 --set dev --k2-python {k2_python}"],
    "scaling": ["scaling.py {librispeech} {work}/scaling"],
    "large-graph": ["large_graph.py {librispeech} {work}/kaldi"],
    "confidences": ["confidences.py {work}/kaldi"],
    "lattice-tools": [
        "lattice_tools.py {work}/kaldi/0/dasr/export/test/words {librispeech}/test/text {librispeech}/lm.arpa "
        "{work}/tools --kaldi-bin {kaldi_bin}"
    ],
    "cluster": ["cluster.py {librispeech} {work}/cluster"],
    "manifest": ["large_manifest.py {work}/manifest"],
    "startup": ["run --work-dir {work}/demo", "startup.py {work}/demo {work}/startup --cold"],
    "kernel": ["kernel.py --nj 1 --nj 2"],
    "detector-limits": [
        "run --recipe dstc2 --corpus-dir {dstc2} --work-dir {work}/limits",
        "detector_limits.py dstc2 {work}/limits",
    ],
    "detectors": [
        f"run --recipe dstc2 --corpus-dir {{dstc2}} --work-dir {{work}}/acts/dstc2 {EVERY_DETECTOR}",
        f"run --recipe maptask --corpus-dir {{maptask}} --work-dir {{work}}/acts/maptask {EVERY_DETECTOR}",
        f"run --recipe crosswoz --corpus-dir {{crosswoz}} --work-dir {{work}}/acts/crosswoz {EVERY_DETECTOR}",
        f"run --recipe crosswoz --corpus-dir {{crosswoz}} --work-dir {{work}}/acts/spoken {EVERY_DETECTOR} "
        "--set speak.enabled=true",
        f"run --recipe an4 --corpus-dir {{an4}} --work-dir {{work}}/acts/an4 {EVERY_DETECTOR}",
        "tables.py detectors --run DSTC2 {work}/acts/dstc2 --run 'Map Task' {work}/acts/maptask "
        "--run 'CrossWOZ, text' {work}/acts/crosswoz --run 'CrossWOZ, synthetic speech' {work}/acts/spoken "
        "--run AN4 {work}/acts/an4",
    ],
    "follower": [
        "run --recipe maptask --corpus-dir {maptask} --work-dir {work}/acts/folds --set acts.folds=10",
        "tables.py follower {work}/acts/folds",
    ],
    "papers-dstc2": [f"{PAPERS} --recipe dstc2 --corpus-dir {{dstc2}} --work-dir {{work}}/papers/dstc2"],
    "papers-maptask": [
        f"{PAPERS} --recipe maptask --corpus-dir {{maptask}} --work-dir {{work}}/papers/maptask "
        "--set speak.enabled=true --set speak.conditions=[steps_5,babble_5,both_5,noise_5,noise_2,noise_0] "
        "--plot {docs}/acts.png"
    ],
    "emotion": [EMODB, "tables.py emotion {work}/emodb"],
    "shared-plan": [
        "run --recipe shared_plan --corpus-dir {maptask} --work-dir {work}/plan",
        "tables.py plan {work}/plan",
    ],
    "managers": [
        f"run --recipe dstc2 --corpus-dir {{dstc2}} --work-dir {{work}}/dstc2 {MANAGERS}",
        EMODB,
        f"run --work-dir {{work}}/tourists {MANAGERS} --set dialogue.speak=800 --set dialogue.training_dialogues=30000 "
        "--set dialogue.emotion_model={work}/emodb/model",
        "managers.py {work}/dstc2 {work}/tourists --plot {docs}/dialogues.png",
    ],
    "neural": ["neural.py {librispeech} {work}/neural"],
    "pretrained": [
        "run --recipe custom --corpus-dir {librispeech} --work-dir {work}/pretrained --set neural.kind=pretrained",
        "pretrained.py {work}/pretrained --every 3",
    ],
    "barista": [BARISTA, "tables.py acceptance {work}/barista"],
    "commands": [BARISTA, "commands_in_noise.py {work}/barista {librispeech}/wav --clips 30 --others 120"],
}


def output(program: str, *arguments: str) -> str:
    if program == "run":
        subprocess.run([sys.executable, "-m", "dasr", "run", *arguments], stdout=sys.stderr, check=True)
        return ""
    return subprocess.check_output([sys.executable, HERE / program, *arguments], text=True)


def write_table(name: str, table: str) -> None:
    """Between the comments <!-- NAME --> and <!-- /NAME -->."""
    block = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
    (page,) = (page for page in DOCS.glob("*.md") if block.search(page.read_text("utf-8")))
    text = f"{table.strip()}\n\nMeasured with dasr {__version__}.\n"
    write_lines(page, block.sub(lambda _: text, page.read_text("utf-8")).splitlines())


@click.command(help=__doc__)
@click.argument("data", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.argument("names", metavar="[NAMED]...", type=click.Choice(list(BENCHMARKS)), nargs=-1)
@click.option("--kaldi-bin", type=FOLDER, help="The folder of Kaldi's programs.")
@click.option("--kaldi-s5", type=FOLDER, help="egs/wsj/s5 in a Kaldi checkout.")
@click.option("--k2-python", type=click.Path(path_type=Path), help="A Python that has k2.")
def main(data: Path, work: Path, names: tuple[str, ...], **peers: Path | None) -> None:
    folders = {name: data / name for name in ("an4", "barista", "crosswoz", "dstc2", "emodb", "maptask")}
    folders |= {"an4_task": data / "task-an4", "librispeech": data / "task-librispeech"}
    places = {key: path for key, path in (folders | peers).items() if path and path.exists()} | {
        "work": work,
        "docs": DOCS,
    }
    failed = []
    for name in filter((names or BENCHMARKS).__contains__, BENCHMARKS):
        try:
            commands = [[word.format(**places) for word in shlex.split(line)] for line in BENCHMARKS[name]]
            click.echo(f"Running {name}.", err=True)
            write_table(name, "".join(output(*command) for command in commands))
        except KeyError as error:
            click.echo(f"Skipping {name}, which needs {error}.", err=True)
        except subprocess.CalledProcessError:
            failed.append(name)
    if failed:
        raise click.ClickException(f"These failed, and keep their old tables: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
