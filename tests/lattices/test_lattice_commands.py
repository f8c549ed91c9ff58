"""`dasr lattice`, and the folder that it reads, on the demo's synthetic speech."""

import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from corpora import invoke, json_lines, table

import dasr


@pytest.fixture(scope="module")
def export(demo, tmp_path_factory):
    return shutil.copytree(demo[0] / "export/test/words", tmp_path_factory.mktemp("handed over") / "words")


def lattice(*arguments):
    result = invoke("lattice", *arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_the_commands_give_the_exports_own_files(export, demo):
    assert lattice("best", export) == (export / "best.txt").read_text()
    assert sorted(lattice("best", export, "--to", "ctm").splitlines()) == sorted(
        (export / "best.ctm").read_text().splitlines()
    )
    for line, row in zip(
        lattice("nbest", export / "lat.txt.gz").splitlines(), json_lines(export / "nbest.jsonl"), strict=True
    ):
        for found, wanted in zip(json.loads(line)["hypotheses"], row["hypotheses"], strict=True):
            assert found.pop("tokens") == wanted.pop("tokens")
            assert found == pytest.approx(wanted, abs=2e-4)
    figures = demo[1]["models"]["tri3"]["scores"]["test"]["words"]
    oracle = lattice("oracle", export, "--ref", demo[0] / "exp/tri3/scores/test/words.ref.txt")
    assert float(oracle.split()[1]) == figures["oracle_error"]
    assert json.loads(lattice("info", export))["depth"] == figures["depth"]


def test_each_frames_posteriors_sum_to_one(export):
    rows = [line.split() for line in lattice("convert", export, "--to", "posteriors").splitlines()]
    arcs = [(entry, arc) for entry in dasr.open_lattices(export) for arc in entry.posteriors()]
    for (key, start, end, token, posterior), (entry, arc) in zip(rows, arcs, strict=True):
        assert (key, token) == (entry.id, arc.token)
        assert (float(start), float(end)) == pytest.approx((arc.start, arc.end), abs=0.0051)
        assert float(posterior) == pytest.approx(arc.confidence, rel=0.0051)
    frames = json.loads(lattice("info", export))["frames"]
    assert sum(arc.confidence * (arc.end - arc.start) for _, arc in arcs) == pytest.approx(frames / 100)


def test_commands_work_in_a_pipe(export):
    steps = ["prune --beam 3 --to kaldi-binary --like .", "convert --to slf --like .", "best"]
    command = " | ".join(["cat lat.txt.gz", *(f"{sys.executable} -m dasr lattice {step}" for step in steps)])
    assert subprocess.check_output(command, shell=True, cwd=export, text=True) == (export / "best.txt").read_text()


def test_a_derived_folder_describes_itself(export, tmp_path):
    lattice("prune", export, "--beam", "2", "-o", f"{tmp_path}/pruned/")
    lattice("convert", tmp_path / "pruned", "--to", "slf", "-o", f"{tmp_path}/slf/")
    before, after = (json.loads(lattice("info", folder)) for folder in (export, tmp_path / "slf"))
    assert after["arcs"] < before["arcs"]
    assert after["model_sha256"] == before["model_sha256"]
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=tmp_path / "slf", check=True)
    ctm = [line.split()[:5] for line in lattice("best", tmp_path / "slf", "--to", "ctm").splitlines()]
    assert sorted(ctm) == sorted(line.split()[:5] for line in (export / "best.ctm").read_text().splitlines())


def test_words_are_tiled_by_their_pronunciations(export, demo, tmp_path):
    dictionary = {tuple(line.split()) for line in (demo[0] / "model/dictionary.txt").read_text().splitlines()}
    words = [
        word for line in lattice("best", export, "--to", "words").splitlines() for word in json.loads(line)["tokens"]
    ]
    for word in words:
        assert (word["token"], *(phone["token"] for phone in word["phones"])) in dictionary
        assert [word["start"], *(p["end"] for p in word["phones"])] == [
            *(p["start"] for p in word["phones"]),
            word["end"],
        ]
    assert len(words) > 1000
    lattice("best", export, "--to", "textgrid", "-o", tmp_path / "grids")
    assert {path.stem for path in (tmp_path / "grids").iterdir()} == set(table(export / "best.txt"))


def test_lhotse_reads_the_alignments(export, demo):
    import lhotse

    exported = lhotse.load_manifest(export / "supervisions.jsonl.gz")
    own = lhotse.load_manifest(demo[0] / "data/manifests/supervisions_test.jsonl.gz")
    best = table(export / "best.txt")
    for supervision in dasr.open_lattices(export).attach(own):
        words = supervision.alignment["word"]
        assert [item.symbol for item in words] == best[supervision.id]
        assert supervision.start <= words[0].start < words[-1].end <= supervision.end + 1e-6
        assert supervision.alignment == exported[supervision.id].alignment
        assert exported[supervision.id].speaker is None


def test_a_drawing_shows_tokens_as_text(tmp_path):
    token = '<b>"\\N&amp;'
    (tmp_path / "n.jsonl").write_text(json.dumps({"id": "<u>", "hypotheses": [{"tokens": [token]}]}))
    assert lattice("draw", tmp_path / "n.jsonl").startswith("digraph")
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    lattice("draw", tmp_path / "n.jsonl", "-o", tmp_path / "a.svg")
    assert {f"{token} 1.00", "<u>"} <= {node.text for node in ElementTree.parse(tmp_path / "a.svg").iter()}


def test_mistakes_get_a_message_and_leave_no_output(export, demo, tmp_path):
    def refusal(*arguments):
        result = invoke("lattice", *arguments)
        assert result.exit_code == 1
        assert not (tmp_path / "out").exists()
        return result.stderr

    bare, phones = shutil.copy(export / "lat.txt.gz", tmp_path / "bare.gz"), demo[0] / "export/test/phones"
    assert "Give --acoustic-scale" in refusal("best", bare, "-o", tmp_path / "out")
    (tmp_path / "empty").touch()
    assert "holds no lattice" in refusal("best", tmp_path / "empty")
    assert "Did you mean" in refusal("best", demo[0] / "export/test")
    assert "lat.txt.gz, line" in refusal(
        "prune", export, "--beam", "1", "--symbols", phones / "symbols.txt", "-o", f"{tmp_path}/out/"
    )
    assert "it disagrees with" in refusal("best", phones, "--symbols", export / "symbols.txt")
    lists = shutil.copy(export / "nbest.jsonl", tmp_path / "lists.jsonl")
    assert "has numbers for words" in refusal("convert", lists, "--to", "kaldi", "-o", tmp_path / "out")
    assert "is not an empty folder" in refusal("convert", export, "-o", export)
    assert 'no utterance "x"' in refusal("draw", export, "--id", "x")
    changed = shutil.copytree(export, tmp_path / "changed")
    (changed / "best.txt").write_text("")
    assert "do not match SHA256SUMS: best.txt" in refusal("info", changed)
    shutil.copy(export / "symbols.txt", changed / "right.txt")
    (changed / "symbols.txt").write_text("".join(f"w{label} {label}\n" for label in range(9999)))
    assert "not the table that these lattices were written with" in refusal("best", changed)
    assert lattice("best", changed, "--symbols", changed / "right.txt") == (export / "best.txt").read_text()
