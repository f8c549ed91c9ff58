"""The manual's examples run, its links lead somewhere, and its options are today's."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from click.testing import CliRunner
from corpora import demo_turns, samples_of

import dasr
from dasr.cli import main
from dasr.pipeline.recipe import Recipe
from dasr.pipeline.settings import load_config

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("recipes/*/README.md")])
NEEDS_MORE = ("--microphone", "--backend k2")  # than every machine has


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def follow(line, monkeypatch):
    """Commands of dasr are run. Of a whole run, only the options are checked."""
    piped = b"hello\n"
    for part in line.split(" | "):
        program, *words = shlex.split(re.sub(r"\[(--.*?[^\]])\](?= |$)", r"\1", part), comments=True)
        if program == "cd":
            monkeypatch.chdir(*words)
        elif program == "echo":
            piped = " ".join(words).encode()
        elif program == "./run.sh":
            options = main.commands["run"].make_context("run", words).params
            load_config(Recipe.find(options["recipe"]), options["settings"])
        elif program.endswith("dasr") and " | " in line:
            piped = subprocess.check_output([sys.executable, "-m", "dasr", *words], input=piped)
        elif program.endswith("dasr"):
            result = CliRunner().invoke(main, words, input=piped, catch_exceptions=False)
            assert result.exit_code == 0, (part, result.stderr)
        else:
            assert program == "tests/run.sh" or program.startswith(".venv/bin/"), line
            assert all((ROOT / word).exists() for word in words if word.endswith(".py")), line


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "bash") or blocks(page, "python")],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_examples(page, demo, tmp_path, monkeypatch):
    for part in ("model", "export", ".dasr/steps", "data/manifests"):
        shutil.copytree(demo[0] / part, tmp_path / "work/demo" / part)
    shutil.copy(demo[0] / "results.json", tmp_path / "work/demo")
    shutil.copy(demo[0] / "export/test/words/lm.arpa.gz", tmp_path / "work/demo/export/test/big.arpa.gz")
    for name, target in ("work/other", "demo"), ("work/custom", "demo"), ("recipes", ROOT / "recipes"):
        (tmp_path / name).symlink_to(target)
    for name in ("a", "b", "order"):
        soundfile.write(tmp_path / f"{name}.wav", samples_of(demo_turns()[1]), 16000)
    for block in blocks(page, "bash"):
        monkeypatch.chdir(tmp_path)
        for line in block.replace("\\\n", "").splitlines():
            if not any(part in line for part in NEEDS_MORE):
                follow(line, monkeypatch)
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "python"):
        exec(block, {"dasr": dasr})


def test_links_and_their_headings_exist():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists() and (not anchor or anchor in anchors(path)), (page, target, anchor)


def test_the_option_reference_is_current():
    reference = runpy.run_path(str(ROOT / "tools/write_options.py"))["reference"]()
    assert (ROOT / "docs/options.md").read_text() == f"{reference}\n", "run tools/write_options.py >docs/options.md"
