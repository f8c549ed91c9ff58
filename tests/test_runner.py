import json
import re
import shutil
import subprocess
import sys

import pytest
from corpora import QUICK, edit_line, outputs
from filelock import FileLock

import dasr
from dasr.acoustic import train
from dasr.core.device import gpu_absence
from dasr.pipeline.recipe import resource


def redone(work, *settings, recipe="custom", **options):
    """Runs, and returns the steps that were executed."""

    def stamps():
        return {path.stem: path.stat().st_mtime_ns for path in (work / "log").glob("*")}

    before = stamps()
    dasr.run(recipe, work_dir=work, settings=[*QUICK, *settings], device="cpu", **options)
    return sorted(name for name, stamp in stamps().items() if before.get(name) != stamp)


def stages(steps):
    return sorted({int(name[:2]) for name in steps})


def test_a_second_run_redoes_nothing(work):
    assert redone(work) == []


def test_a_wrong_corpus_folder_is_not_remembered(work, tmp_path):
    with pytest.raises(dasr.UserError, match="has no train/wav"):
        redone(work, corpus_dir=tmp_path)
    assert redone(work) == ["00_download", "12_write_report"]


def test_stage_8_redoes_decoding_onward_to_the_same_bytes_with_any_number_of_jobs(work, small):
    assert stages(redone(work, stage=8, nj=5)) == [8, 9, 10, 11, 12]
    assert outputs(work) == outputs(small[1])


def test_training_does_not_depend_on_the_number_of_jobs(work, small):
    assert stages(redone(work, stage=2, stop_stage=6, nj=1)) == [2, 3, 4, 5, 6]
    assert redone(work) == ["12_write_report"]  # the models are the same, so only the times that it shows are stale
    assert outputs(work) == outputs(small[1])


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("acts.phone_svm.decay=0.5", [10, 11, 12]),
        ("export.nbest=3", [9, 11, 12]),
        ("lm.order=2", [3, 8, 9, 10, 11, 12]),
        ("tri3.iterations=3", [6, 8, 9, 10, 11, 12]),
    ],
)
def test_a_changed_option_redoes_what_depends_on_it_and_says_why(work, capsys, setting, expected):
    assert stages(redone(work, setting)) == expected
    assert f"since {setting.partition('=')[0]} changed" in capsys.readouterr().err


def test_a_changed_act_label_does_not_retrain_the_recogniser(work, corpus):
    edit_line(corpus / "train/utt2act", 2, lambda line: f"{line.split()[0]} brand_new")
    assert not {4, 5, 6} & set(stages(redone(work, corpus_dir=corpus)))
    edit_line(corpus / "test/text", 1, lambda line: f"{line} zorblat")
    assert {1, 9} <= set(stages(redone(work)))
    assert "brand_new" in json.loads((work / "model/acts/acts.json").read_text())["acts"]


def test_a_deleted_output_is_made_again_and_a_users_file_stays(work, small):
    (work / "export/test/words/best.txt").unlink()
    (work / "export/test/words/notes.txt").write_text("mine")
    assert redone(work) == ["09_write_exports", "12_write_report"]
    assert outputs(work) == outputs(small[1]) | {"export/test/words/notes.txt": b"mine"}


def test_a_users_file_in_the_way_is_not_overwritten(small, tmp_path):
    (tmp_path / "data/manifests").mkdir(parents=True)
    (tmp_path / "data/manifests/corpus.json").write_text("mine")
    with pytest.raises(dasr.UserError, match="dasr did not write them"):
        dasr.run("custom", small[0], tmp_path)
    assert (tmp_path / "data/manifests/corpus.json").read_text() == "mine"


def test_stage_names_a_missing_input_and_a_stale_earlier_stage(small, work, tmp_path, capsys):
    with pytest.raises(dasr.UserError, match="needs exp/tri3/model, which stage 6"):
        dasr.run("custom", small[0], tmp_path / "new", stage=8)
    assert stages(redone(work, "mono.gaussians=200", stage=10)) == [10, 11, 12]
    assert "stage 4 (04_train_mono) is stale, since mono.gaussians changed" in capsys.readouterr().err


def test_another_model_is_exported_without_the_old_ones_acts(work):
    assert stages(redone(work, "decode.model=mono", stop_stage=9)) == [8, 9]
    assert json.loads((work / "export/test/words/info.json").read_text())["model"] == "mono"
    results = json.loads((work / "results.json").read_text())
    assert "scores" in results["models"]["mono"]
    assert "scores" in results["models"]["tri3"]
    assert "acts" not in results
    assert not (work / "export/test/acts.jsonl").exists()
    assert not (work / "model/acts").exists()


def test_a_second_run_in_the_same_folder_is_refused(work):
    with FileLock(work / ".dasr/lock"), pytest.raises(dasr.UserError, match="Another run"):
        redone(work)


def test_training_resumes_from_its_last_iteration_to_the_same_model(work, small, monkeypatch):
    calls, estimate = [], train.estimate

    def failing(*arguments):
        calls.append(1)
        if len(calls) == 4:
            raise OSError("No space left on device")
        return estimate(*arguments)

    monkeypatch.setattr(train, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(train, "estimate", failing)
    shutil.rmtree(work / "exp/tri3/model")
    with pytest.raises(OSError, match="No space"):
        redone(work)
    assert redone(work)[0] == "06_train_tri3"
    assert len(calls) == 5  # three that were kept, the failure, and the last
    assert outputs(work) == outputs(small[1])


def test_a_step_runs_alone(work):
    script = resource("steps") / "03_estimate_ngrams.py"
    assert "language models" in subprocess.check_output([sys.executable, script, "--help"], text=True)
    done = subprocess.run(
        [sys.executable, script, "--recipe", "custom", "--work-dir", work], capture_output=True, text=True
    )
    assert re.findall(r"^\[ ?(\d+)\]", done.stderr, re.MULTILINE) == ["3"]


def test_a_recipe_folder_can_replace_a_step(work, small, tmp_path):
    recipe = tmp_path / "mine"
    recipe.mkdir()
    (recipe / "recipe.yaml").write_text("corpus:\n  reader: custom\n")
    script = (resource("steps") / "10_detect_acts.py").read_text()
    (recipe / "10_detect_acts.py").write_text(script.replace('{"acts": ', '{"mine": True, "acts": '))
    assert redone(work, recipe=str(recipe), corpus_dir=small[0]) == ["10_detect_acts", "12_write_report"]
    assert json.loads((work / "results.json").read_text())["mine"]


@pytest.mark.parametrize("supervised", ["true", "false"])
def test_mllr_adapts_another_runs_model_to_a_new_lexicon_and_language_model(demo, small, tmp_path, supervised):
    settings = [
        f"adapt.model={demo[0] / 'model'}",
        f"adapt.supervised={supervised}",
        "adapt.iterations=2",
        "decode.units=[words]",
    ]
    results = dasr.run("custom", small[0], tmp_path, settings=settings)
    assert not any(step["stage"] in (4, 5) for step in results["stages"].values())
    assert results["lexicon"]["words"] < demo[1]["lexicon"]["words"]
    assert results["models"]["mllr"]["scores"]["test"]["words"]["error"] < 30
    before, after = map(float, re.findall(r"log-likelihood (\S+)", (tmp_path / "log/06_adapt_mllr.log").read_text()))
    assert after > before


def test_a_whole_run_on_a_gpu_is_as_accurate_as_on_the_cpu(demo, tmp_path):
    if absence := gpu_absence():
        with pytest.raises(dasr.UserError, match="--device cuda needs a GPU"):
            dasr.run(work_dir=tmp_path, device="cuda")
        pytest.skip(absence)
    results = dasr.run(work_dir=tmp_path, device="cuda", stop_stage=9)
    gpu, cpu = (run["models"]["tri3"]["scores"]["test"]["words"]["error"] for run in (results, demo[1]))
    assert gpu == pytest.approx(cpu, abs=1)
