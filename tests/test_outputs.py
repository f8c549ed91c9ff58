"""The default run, on synthetic speech, and what it delivers."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from corpora import demo_turns, json_lines, table

import dasr
from dasr.report.summary import summary

UNITS = ["words", "phones"]
SHARED = Path(__file__).parents[2] / "shared"


def test_the_demo_is_recognised_and_understood(demo):
    _, results = demo
    scores = results["models"]["tri3"]["scores"]["test"]
    assert scores["words"]["error"] < 5
    assert scores["phones"]["error"] < 5
    assert min(results["acts"]["accuracy"]["test"].values()) >= 85
    assert all(text in summary(results) for text in ("synthetic", "phone_svm", "export/test/phones/lat.txt.gz"))


def test_the_reported_figures_follow_from_the_exports(demo):
    work, results = demo
    for unit in UNITS:
        errors = dasr.score(work / f"exp/tri3/scores/test/{unit}.ref.txt", work / f"export/test/{unit}/best.txt")
        assert errors.rate == results["models"]["tri3"]["scores"]["test"][unit]["error"]
    acts = {turn["id"]: turn["act"] for turn in demo_turns() if turn["split"] == "test" and turn["audio"]}
    rows = json_lines(work / "export/test/acts.jsonl")
    assert [row["id"] for row in rows] == sorted(acts)
    assert all(sum(row["scores"].values()) == pytest.approx(1) for row in rows)
    right = sum(row["act"] == acts[row["id"]] for row in rows)
    assert 100 * right / len(acts) == pytest.approx(results["acts"]["accuracy"]["test"]["act"], abs=0.01)
    assert any(slot["slot"] == "spot" for row in rows for slot in row["slots"])


@pytest.mark.parametrize("unit", UNITS)
def test_nbest_lists_are_distinct_ranked_and_agree_with_best_and_ctm(demo, unit):
    folder = demo[0] / f"export/test/{unit}"
    info, best = json.loads((folder / "info.json").read_text()), table(folder / "best.txt")
    ctm = [line.split() for line in (folder / "best.ctm").read_text().splitlines()]
    turns = {turn["id"]: turn for turn in demo_turns()}
    for row in json_lines(folder / "nbest.jsonl"):
        hypotheses, turn = row["hypotheses"], turns[row["id"]]
        totals = [
            info["acoustic_scale"] * h["acoustic"] + h["graph"] - info["insertion_penalty"] * len(h["tokens"])
            for h in hypotheses
        ]
        assert totals == pytest.approx(sorted(totals, reverse=True), abs=1e-3)
        assert len({tuple(h["tokens"]) for h in hypotheses}) == len(hypotheses)
        assert sum(h["posterior"] for h in hypotheses) == pytest.approx(1)
        assert all(h["graph"] < h["lm"] < 0 for h in hypotheses)
        within = [
            c[4] for c in ctm if c[0] == turn["dialogue"] and float(turn["start"]) <= float(c[2]) < float(turn["end"])
        ]
        assert hypotheses[0]["tokens"] == best[row["id"]] == within


@pytest.mark.skipif(not (SHARED / "corpora/an4.tar").exists(), reason="AN4 is not beside the checkout")
def test_an4_meets_its_targets_on_real_speech(tmp_path):
    subprocess.run([sys.executable, SHARED / "corpora/unpack", tmp_path, "an4"], check=True)
    results = dasr.run(
        "an4", tmp_path / "an4", tmp_path / "work", settings=["decode.compare=[mono, tri1]"], device="cpu"
    )
    for model, most in (("mono", 13.5), ("tri1", 11), ("tri3", 7)):
        words = results["models"][model]["scores"]["test"]["words"]
        assert 2 * words["oracle_error"] < words["error"] <= most
    accuracy = results["acts"]["accuracy"]["test"]
    assert min(accuracy["phone_svm"], accuracy["act"]) >= 78
    assert accuracy["drda"] >= 55
