"""Reruns the benchmarks, or those NAMED, and writes their tables into docs/. All of them take some hours.

DATA holds the corpora an4, dstc2, emodb and barista, and the tasks task-an4 and task-librispeech. A benchmark that
lacks its data or its peer is skipped, and its table stays as it was.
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
# In order, since some read another's work. Each has commands, and the last one prints the table.
BENCHMARKS = {
    "accuracy": ["accuracy.py {an4} {librispeech} {work}/accuracy"],
    "kaldi-an4": [f"versus_kaldi.py {{an4_task}} {{work}}/an4 {KALDI} --leaves 1800 --gaussians 9000 --orderings 5"],
    "kaldi-librispeech": [f"versus_kaldi.py {{librispeech}} {{work}}/kaldi {KALDI} --leaves 2000 --gaussians 10000"],
    "beams": ["beams.py {librispeech} {work}/kaldi {docs}/beams.png --beams 8,10,12"],
    "searches": ["searches.py {work}/accuracy/librispeech --set dev --k2-python {k2_python}"],
    "threads": ["devices.py {librispeech} {work}/threads cpu:1 cpu:2"],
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
    "kernel": ["kernel.py --nj 2"],
    "detector-limits": [
        f"run --recipe dstc2 --corpus-dir {{dstc2}} --work-dir {{work}}/dstc2 {MANAGERS}",
        "detector_limits.py dstc2 {work}/dstc2",
    ],
    "managers": [
        f"run --recipe dstc2 --corpus-dir {{dstc2}} --work-dir {{work}}/dstc2 {MANAGERS}",
        "run --recipe emodb --corpus-dir {emodb} --work-dir {work}/emodb",
        f"run --work-dir {{work}}/tourists {MANAGERS} --set dialogue.speak=800 --set dialogue.training_dialogues=30000 "
        "--set dialogue.emotion_model={work}/emodb/model",
        "managers.py {work}/dstc2 {work}/tourists --plot {docs}/dialogues.png",
    ],
    "neural": ["neural.py {librispeech} {work}/neural"],
    "pretrained": [
        "run --recipe custom --corpus-dir {librispeech} --work-dir {work}/pretrained --set neural.kind=pretrained",
        "pretrained.py {work}/pretrained --every 3",
    ],
    "commands": [
        "run --recipe barista --corpus-dir {barista} --work-dir {work}/barista",
        "commands_in_noise.py {work}/barista {librispeech}/wav --clips 30 --others 120",
    ],
}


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
    folders = {name: data / name for name in ("an4", "dstc2", "emodb", "barista")}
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
            for program, *arguments in commands:
                start = ["-m", "dasr", program] if program == "run" else [str(HERE / program)]
                table = subprocess.check_output([sys.executable, *start, *arguments], text=True)
            write_table(name, table)
        except KeyError as error:
            click.echo(f"Skipping {name}, which needs {error}.", err=True)
        except subprocess.CalledProcessError:
            failed.append(name)
    if failed:
        raise click.ClickException(f"These failed, and keep their old tables: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
