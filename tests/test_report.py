"""report.html, in a browser, and dasr compare."""

import json
import os
import shutil

import numpy as np
import pytest
from corpora import QUICK, edit_line, invoke, table
from playwright.sync_api import sync_playwright
from scipy.stats import ttest_rel

import dasr
from dasr.corpus.utterance import NO_AUDIO, Utterance
from dasr.report import page as report_page
from dasr.report.cases import Case
from dasr.report.comparison import Comparison, Run

HOSTILE = "</script><script>window.ran=1</script><img/src=x/onerror=window.ran=1>"
LIGHT = [*QUICK, "report.utterances=200"]


@pytest.fixture(scope="module")
def changed(small, tmp_path_factory):
    """The small run, with markup in a test turn's transcript, speaker and act."""
    corpus, work = (shutil.copytree(path, tmp_path_factory.mktemp("changed") / path.name) for path in small)
    edit_line(corpus / "test/text", 1, lambda line: f"{line} {HOSTILE}")
    edit_line(corpus / "test/utt2spk", 1, lambda line: f"{line.split()[0]} {HOSTILE}")
    edit_line(corpus / "test/utt2act", 2, lambda line: f"{line.split()[0]} {HOSTILE}")
    dasr.run("custom", corpus, work, settings=[*LIGHT, "acts.members=[drda, phone_svm]"], device="cpu")
    return corpus, work


@pytest.fixture(scope="module")
def page(changed):
    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("Chromium is not installed: put it on the PATH, or set CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, faults = browser.new_context(offline=True).new_page(), []
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        page.goto((changed[1] / "report.html").as_uri())
        yield page
        assert not faults


def shown(page):
    return set(page.locator("#cases button").evaluate_all("all => all.map(one => one.dataset.id)"))


def test_the_headlines_are_the_runs_figures(page, changed):
    results = json.loads((changed[1] / "results.json").read_text())
    figures = results["models"]["tri3"]["scores"]["test"]["words"]["error"], results["acts"]["accuracy"]["test"]["act"]
    assert page.locator(".headlines b").all_inner_texts() == [f"{figure:.1f}%" for figure in figures]
    assert page.locator(".matrix").count() == 3


def test_an_act_that_only_the_test_set_has_counts_as_an_error(changed):
    figures = json.loads((changed[1] / "results.json").read_text())["acts"]["evaluation"]["test"]
    assert figures["turns"] == len(table(changed[0] / "test/text"))
    assert list(figures["detectors"]["act"]["confusions"][HOSTILE].values()) == [1]


def test_the_filters(page, changed):
    speakers, acts = table(changed[0] / "test/utt2spk"), table(changed[0] / "test/utt2act")
    rows = [json.loads(line) for line in (changed[1] / "export/test/acts.jsonl").read_text().splitlines()]
    act, (speaker,) = rows[-1]["act"], speakers[rows[-1]["id"]]
    assert shown(page) == speakers.keys()
    for name, value, expected in [
        ("speaker", speaker, {key for key, own in speakers.items() if own == [speaker]}),
        ("act", act, {row["id"] for row in rows if act in (row["act"], *acts[row["id"]])}),
        ("detector", "drda", {row["id"] for row in rows if [row["detectors"]["drda"]] != acts[row["id"]]}),
    ]:
        page.select_option(f"[name={name}]", value)
        assert set() < shown(page) == expected < speakers.keys()
        page.select_option(f"[name={name}]", "")


def test_a_case_plays_and_shows_its_words_lattice_and_evidence(page, changed):
    key, (_, start, end) = list(table(changed[0] / "test/segments").items())[3]
    page.click(f"[data-id={key}]")
    page.click("#case canvas", position={"x": 1, "y": 50})
    page.wait_for_function("() => document.querySelector('audio').currentTime > 0.2")
    assert page.evaluate("document.querySelector('audio').duration") == pytest.approx(
        float(end) - float(start), abs=0.2
    )
    best = table(changed[1] / "export/test/words/best.txt")[key]
    assert page.locator(".times span").all_inner_texts() == best
    assert page.locator(".lattice .best").count() >= len(best)
    assert " -> " in page.inner_text(".decision")
    assert "N-best phones" in page.inner_text("#case")


def test_markup_stays_text_and_a_phone_need_not_scroll_sideways(page):
    page.fill("[name=text]", "window.ran")
    assert page.inner_text(".transcript").endswith(HOSTILE)
    assert HOSTILE in page.inner_text("#recognition")
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.fill("[name=text]", "")


def test_the_page_has_a_size_limit_can_leave_out_audio_and_never_outlives_its_results(work, monkeypatch):
    def size(*settings):
        count = dasr.run("custom", None, work, 12, settings=[*LIGHT, *settings])["report"]["utterances"]
        return count, (work / "report.html").read_text()

    every, text = size("report.audio=false")
    assert '"mp3"' not in text and '"shades"' not in text
    monkeypatch.setattr(report_page, "MOST_BYTES", 200_000)
    count, text = size()
    assert 0 < count < every and len(text.encode()) <= 200_000
    dasr.run("custom", None, work, stop_stage=9, settings=[*QUICK, "export.nbest=2"])
    assert not (work / "report.html").exists()


def test_compare_shows_the_options_that_differ(small, changed):
    lines = [line.split() for line in invoke("compare", small[1], changed[1]).stdout.splitlines()]
    assert [line[0] for line in lines[2 : lines.index([])]] == ["acts.members", "corpus.dir", "report.utterances"]
    assert dasr.compare(small[1], small[1]).differences["test word error"][1][1:] == (0, 1)
    assert "is not a work folder" in invoke("compare", small[1], small[0]).stderr


def test_differences_are_tested_on_pairs():
    def run(name, errors):
        def case(number, count):
            decision = {"scores": {"a" if count < 2 else "b": 1.0}, "detectors": {}}
            return Case(Utterance(str(number), "", NO_AUDIO, "", "w w w w", act="a"), ["w"] * (4 - count), decision)

        scores = {"m": {"scores": {"test": {"words": {"error": 0}}}}}
        results = {"model": "m", "models": scores, "acts": {"accuracy": {"test": {"act": 0}}}, "stages": {}}
        return Run(name, results, {}, {"test": [case(*pair) for pair in enumerate(errors.tolist())]})

    first, other = np.random.default_rng(0).integers([[4], [2]], size=(2, 60))
    comparison = Comparison.of([run("first", first), run("other", other[:50])])
    words, acts = (comparison.differences[f"test {name}"][1] for name in ("word error", "act accuracy"))
    assert words == pytest.approx((50, (other - first)[:50].sum() / 2, ttest_rel(other[:50], first[:50]).pvalue))
    assert acts.p == pytest.approx(2 * 0.5 ** (first[:50] >= 2).sum(), rel=0.01)
    assert str(comparison).count("  significant") == 2
