"""Stage 10 and `dasr classify` on corpora without audio, in small copies of each layout that are made here."""

import json
import shutil
import zipfile

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from corpora import QUICK, demo_turns, invoke, json_lines

import dasr
from dasr.acoustic.model import AcousticModel
from dasr.cli import main
from dasr.corpus.kaldi_dir import read_data_dir
from dasr.corpus.utterance import Slot, read_utterances
from dasr.lang import mandarin
from dasr.lang.lexicon import Lexicon
from dasr.search.hmm import ABSENT

SMALL = ["acts.network.size=16", "acts.network.networks=1"]
needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="speaking needs espeak-ng")


def without(corpus, *names):
    for name in ("wav.scp", "segments", *names):
        for path in corpus.glob(f"*/{name}"):
            path.unlink()
    return corpus


def run(recipe, corpus, *settings):
    work = corpus.parent / "acts"
    return work, dasr.run(recipe, corpus, work, settings=[*SMALL, *settings], device="cpu")


def classify(*arguments, text=None):
    result = CliRunner().invoke(main, ["classify", *map(str, arguments)], text, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def written(small, tmp_path_factory):
    corpus = without(shutil.copytree(small[0], tmp_path_factory.mktemp("written") / "corpus"))
    return run("custom", corpus, "acts.folds=2", "acts.discovery.when=always", "acts.discovery.most_clusters=20")


def test_a_text_corpus_gives_acts_folds_and_clusters_that_match_them(written):
    work, results = written
    acts = results["acts"]
    assert acts["source"] == "text"
    assert "models" not in results
    assert acts["accuracy"]["test"]["act"] > 70
    folds = acts["evaluation"]["folds"]
    assert folds["turns"] == sum(
        int(t["dialogue"][-3:]) < (16 if t["split"] == "train" else 4) for t in demo_turns() if t["role"] == "user"
    )
    low, high = folds["detectors"]["act"]["interval"]
    assert low < acts["accuracy"]["folds"]["act"] < high
    assert acts["discovery"]["match"]["test"]["nmi"] > 0.5
    with pytest.raises(dasr.UserError, match="use dasr classify"):
        dasr.Model(work / "model")


def test_classify_reads_text_as_people_save_it(written, tmp_path):
    model, (first, second) = written[0] / "model", [t for t in demo_turns() if t["role"] == "user"][1:3]
    (path := tmp_path / "turns.txt").write_bytes(
        f"\ufeff{first['text'].upper()}?\r\n\r\n {second['text']} \r\n".encode()
    )
    rows = classify(model, path, "--explain")
    assert [(row["id"], row["act"]) for row in rows] == [("1", first["act"]), ("3", second["act"])]
    assert " -> " in rows[0]["evidence"]["drda"][0][0]
    (piped,) = classify(model, text=first["text"])
    assert piped["scores"] == pytest.approx(rows[0]["scores"], abs=1e-4)
    assert classify(model, "--threshold=0.99", text="qwxz\n")[0]["act"] == "not sure"
    assert dasr.Classifier(model).classify(first["text"], "")[0].act == first["act"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("fine\n" + "word " * 6000, "line 2: the turn has 6000 words"),
        ('{"text": "hello"}\n{"hypotheses": 3}', "line 2: hypotheses"),
        ('{"id": "a", "hypotheses": [{"tokens": ["hi"], "acoustic": -3}]}', "--acoustic-scale"),
        ('{"id": "a"}', 'expected "hypotheses"'),
    ],
)
def test_classify_names_a_bad_line(written, tmp_path, content, cause):
    (path := tmp_path / "turns.txt").write_text(content)
    result = invoke("classify", written[0] / "model", path)
    assert (result.exit_code, cause in result.output, str(path) in result.output) == (1, True, True)


def test_a_json_array_is_not_taken_for_text(written, tmp_path):
    (path := tmp_path / "turns.json").write_text('[\n{"text": "hello"}\n]')
    assert "line 1: this line: Invalid JSON" in invoke("classify", written[0] / "model", path).output


@pytest.mark.parametrize("name", ["nbest.jsonl", ""])
def test_classify_reads_a_recognisers_export(small, name):
    export = small[1] / "export/test"
    rows, own = classify(small[1] / "model", export / "words" / name), json_lines(export / "acts.jsonl")
    assert [row["id"] for row in rows] == [row["id"] for row in own]
    assert sum(a["act"] == b["act"] for a, b in zip(rows, own, strict=True)) > 0.7 * len(own)


@pytest.mark.parametrize("form", ["lattices", "lists"])
def test_another_recognisers_output_is_classified_in_place_of_the_transcripts(small, corpus, form):
    without(corpus)
    shutil.rmtree(corpus / "dev")
    (corpus / "test/text").write_text(
        "".join(f"{key} hello\n" for key in [r["id"] for r in json_lines(small[1] / "export/test/acts.jsonl")])
    )
    for unit in ("words", "phones") if form == "lattices" else ():
        shutil.copytree(small[1] / "export/test" / unit, corpus / "test" / unit)
    if form == "lists":
        shutil.copy(small[1] / "export/test/words/nbest.jsonl", corpus / "test")
    acts = run("custom", corpus)[1]["acts"]
    assert acts["source"] == "another recogniser's output"
    assert acts["accuracy"]["test"]["act"] > 50


def test_acts_are_discovered_without_labels_and_can_be_named(corpus):
    work, results = run("custom", without(corpus, "utt2act"), "acts.discovery.names={cluster_01: biggest}")
    clusters = json.loads((work / "export/clusters.json").read_text())
    assert (clusters[0]["act"], len(clusters)) == ("biggest", results["acts"]["discovery"]["clusters"])
    assert all(cluster["utterances"] and cluster["rules"] for cluster in clusters)
    assert classify(work / "model", text=clusters[0]["utterances"][0])[0]["act"] == "biggest"
    with pytest.raises(dasr.UserError, match='no "cluster_99"'):
        run("custom", corpus, "acts.discovery.names={cluster_99: none}")


def test_slots_are_read_from_a_table_and_the_systems_are_context(corpus):
    system, user = [turn["id"] for turn in demo_turns() if turn["split"] == "train"][:2]
    table = corpus / "train/utt2slots"
    table.write_text(f'{system} [{{"act": "greet"}}]\n{user}\t[{{"act": "ask", "slot": "n", "value": 2}}, ["bye"]]\n')
    (found,) = [u for u in read_data_dir(corpus / "train", []) if u.id == user]
    assert (found.slots, found.context_slots) == ((Slot("ask", "n", "2"), Slot("bye")), (Slot("greet"),))
    table.write_text(f"{user} food=thai\n")
    read_data_dir(corpus / "train", problems := [])
    assert "utt2slots, line 1: expected" in problems[0]


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("parts", ["null", "[cnet]"])
def test_dstc2(tmp_path, parts):
    root, foods = tmp_path / "dstc2", ["thai", "greek", "cuban"]
    others = {"area": ["north"], "pricerange": ["cheap"]}
    write_json(root / "scripts/config/ontology_dstc2.json", {"informable": {"food": foods, **others}})
    for name, calls in (("train", range(18)), ("dev", range(18, 21))):
        (root / f"scripts/config/dstc2_{name}.flist").write_text("".join(f"day/call{n}\n" for n in calls))
    for number in range(21):
        food, heard, labels = foods[number % 3], [], []
        for text, meaning in (
            (f"{food} food", [("inform", [["food", food]])]),
            ("thanks bye", [("thankyou", []), ("bye", [])]),
        ):
            lists = {"asr-hyps": [{"asr-hyp": text, "score": -0.1}, {"asr-hyp": "", "score": -3}]}
            bins = [{"arcs": [{"word": word, "score": -0.1}, {"word": "!null", "score": -3}]} for word in text.split()]
            prompt = {"dialog-acts": [{"act": "request", "slots": [["slot", "food"]]}]}
            heard.append(
                {"turn-index": len(heard), "output": prompt, "input": {"live": lists, "batch": {"cnet": bins}}}
            )
            labels.append({"transcription": text, "semantics": {"json": [{"act": a, "slots": s} for a, s in meaning]}})
        write_json(
            root / f"data/day/call{number}/log.json", {"session-id": f"c{number}", "caller-id": "x", "turns": heard}
        )
        write_json(root / f"data/day/call{number}/label.json", {"turns": labels})
    work, results = run("dstc2", root, f"corpus.parts={parts}", "acts.network.size=48")
    assert results["acts"]["evaluation"]["test"]["slot_f1"] == 100
    first, second = json_lines(work / "export/test/acts.jsonl")[:2]
    assert (first["id"], first["slots"]) == ("c18_0", [{"act": "inform", "slot": "food", "value": "thai"}])
    assert second["act"] == "bye+thankyou"


def test_maptask(tmp_path):
    data = tmp_path / "maptask/maptaskv2-1/Data"
    moves = {"g": [(0, "instruct", "go left"), (4, "uncodable", "uh")], "f": [(2, "acknowledge", "okay")]}
    for folder in (data / "moves", data / "timed-units", data.parents[1] / "splits"):
        folder.mkdir(parents=True)
    for key, (role, own) in ((f"q{n}", pair) for n in range(8) for pair in moves.items()):
        units = spans = ""
        for start, act, text in own:
            ids = [f"u{start}.{n}" for n in range(len(text.split()))]
            units += "".join(
                f'<tu id="{i}" start="{start}" end="{start + 1}">{w}</tu>'
                for i, w in zip(ids, text.split(), strict=True)
            )
            spans += (
                f'<move id="{key}.{role}.{start}" label="{act}"><child href="f#id({ids[0]})..id({ids[-1]})"/></move>'
            )
        (data / f"timed-units/{key}.{role}.timed-units.xml").write_text(f"<root>{units}</root>")
        (data / f"moves/{key}.{role}.moves.xml").write_text(f"<root>{spans}</root>")
    (data.parents[1] / "splits/test_split.txt").write_text("q7\n")
    work, results = run("maptask", data.parents[1])
    spoken = sorted(read_utterances(work / "data/manifests", "test"), key=lambda u: u.turn)
    assert [(u.text, u.role) for u in spoken] == [("go left", "giver"), ("okay", "follower"), ("uh", "giver")]
    figures = results["acts"]["evaluation"]["test"]
    assert (figures["turns"], figures["roles"]["follower"]["act"]) == (2, 100)
    assert len(json_lines(work / "export/test/acts.jsonl")) == 3

    (data / "games").mkdir()
    inner = '<game type="check"><child href="f#id(q7.f.2)"/></game>'
    (data / "games/q7.games.xml").write_text(f'<r><game type="instruct"><child href="g#id(q7.g.0)"/>{inner}</game></r>')
    for number in range(8):
        soundfile.write(data / f"q{number}.mix.wav", np.zeros((48_000, 2)), 8000)
    dasr.run("maptask", data.parents[1], work, stop_stage=1, settings=["corpus.parts=[audio]"])
    spoken = sorted(read_utterances(work / "data/manifests", "test"), key=lambda u: u.turn)
    assert [(u.subtask, u.channel) for u in spoken] == [("instruct", 0), ("check", 1), ("check", 0)]


@pytest.fixture
def crosswoz(tmp_path):
    places = ["北京饭店", "长城酒店", "东方宾馆"]

    def dialogue(number):
        name, price = places[number % 3], f"{number % 9 + 1}00元"
        turns = [
            ("usr", f"你好，我想找价格是{price}的酒店。", [["Inform", "酒店", "价格", price]]),  # noqa: RUF001
            ("sys", f"推荐{name}。", [["Recommend", "酒店", "名称", name]]),
            ("usr", f"{name}的电话是多少", [["Inform", "酒店", "名称", name], ["Request", "酒店", "电话", ""]]),
            ("usr", "谢谢你，再见", [["General", "thank", "none", "none"]]),  # noqa: RUF001
        ]
        return {"messages": [dict(zip(("role", "content", "dialog_act"), turn, strict=True)) for turn in turns]}

    (folder := tmp_path / "crosswoz/data/crosswoz").mkdir(parents=True)
    for part, numbers in (("val", range(40)), ("test", range(40, 46))):
        with zipfile.ZipFile(folder / f"{part}.json.zip", "w") as archive:
            archive.writestr(f"{part}.json", json.dumps({str(number): dialogue(number) for number in numbers}))
    return tmp_path / "crosswoz"


def test_crosswoz_and_unsegmented_mandarin_text(crosswoz):
    work, _ = run("crosswoz", crosswoz, "acts.network.size=48")
    (row,) = classify(work / "model", text="长城酒店的电话是多少？")  # noqa: RUF001
    assert row["act"] == "Inform-酒店+Request-酒店"
    assert {"act": "Inform-酒店", "slot": "名称", "value": "长城酒店"} in row["slots"]


def test_pinyin_reads_words_and_numbers():
    assert mandarin.pinyin_dictionary(["绿色", "知", "鱼", "?"]) == {
        "绿色": [("l", "v", "s", "e")],
        "知": [("zh", "iii")],
        "鱼": [("v",)],
    }
    for digits, words in {"15": "十五", "1050": "一千零五十", "4.5分": "四点五分", "010": "零一零"}.items():
        assert [s[:-1] for s in mandarin.syllables(digits)] == [s[:-1] for s in mandarin.syllables(words)]


@needs_espeak
def test_spoken_mandarin_is_recognised_with_five_state_finals_and_disjoint_voices(crosswoz):
    settings = "speak.enabled=true", "speak.conditions=[both_-5]", "train.last=tri1", "decode.train_utterances=30"
    work, results = run("crosswoz", crosswoz, *QUICK, *settings)
    assert results["synthetic"]
    clean, noisy = (results["models"]["tri1"]["scores"][name]["words"] for name in ("test", "test-both_-5"))
    assert clean["character_error"] < 20 < noisy["character_error"]
    assert results["acts"]["accuracy"]["test"]["act"] > 90
    voices = [{u.speaker for u in read_utterances(work / "data/manifests", name)} for name in ("train", "dev", "test")]
    assert len(set.union(*voices)) == sum(map(len, voices))
    hmms, phones = AcousticModel.load(work / "model/acoustic.npz").hmms, Lexicon.load(work / "model/lexicon.npz").phones
    pdfs = hmms.pdfs([[phones.index(unit), 1, 2, 2] for unit in ("d", "ian")])
    assert [len(set(own) - {ABSENT}) for own in pdfs.tolist()] == [3, 5]
    best = next(iter(dasr.open_lattices(work / "export/test/words"))).best()
    assert all(
        tuple(p.token for p in word.phones) == mandarin.pinyin_dictionary([word.token])[word.token][0] for word in best
    )
