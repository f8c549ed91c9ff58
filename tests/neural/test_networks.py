"""Networks and their training loop, on made-up data."""

import json
import shutil

import numpy as np
import pytest
import torch
from neural_helpers import DEVICES, tiny_wav2vec2
from scipy.ndimage import map_coordinates

from dasr import UserError
from dasr.core.executor import Executor
from dasr.neural import trainer
from dasr.neural.augment import _resampled
from dasr.neural.batching import in_batches
from dasr.neural.encoder import Encoder
from dasr.neural.examples import write_examples
from dasr.neural.hub import library
from dasr.neural.lessons import Frames, Job
from dasr.neural.quick_layers import speed_up
from dasr.neural.runtime import load_tensors
from dasr.neural.tdnn import Shape, Tdnn
from dasr.neural.whisper import Hearing

SHAPE = Shape(inputs=64, width=32, layers=2, stride=3, upsamples=True, heads={"pdfs": 4}, dropout=0.1)
AUGMENT = {"speed": 0.1, "noise": 0.5, "snr": (10, 30), "masks": 1}
JOB = Job(
    lesson="frames",
    shape=SHAPE,
    epochs=3,
    batch_seconds=6,
    learning_rate=0.01,
    mixed_precision=True,
    augment=AUGMENT,
    device="cpu",
)
STEADY = {"shape": SHAPE.model_copy(update={"dropout": 0}), "mixed_precision": False}


@pytest.fixture
def examples(tmp_path):
    random = np.random.default_rng(0)
    labels = [random.integers(4, size=10).repeat(12) for _ in range(24)]
    frames = (4 * np.eye(4).repeat(16, 1)[own] + random.normal(size=(len(own), 64)) for own in labels)
    write_examples(tmp_path / "examples", frames, {"pdfs": labels}, 100)
    return lambda name: shutil.copytree(tmp_path / "examples", tmp_path / name)


def weights(folder):
    return torch.cat([w.flatten() for w in load_tensors(folder / "trained/network.safetensors").values()])


@pytest.mark.parametrize("upsamples", [False, True])
def test_padding_does_not_reach_an_utterance(upsamples):
    network = Tdnn(SHAPE.model_copy(update={"upsamples": upsamples})).eval()
    inputs, lengths = torch.randn(3, 50, 64), torch.tensor([50, 19, 1])
    inputs *= (torch.arange(50) < lengths[:, None])[..., None]
    together, sizes = network(inputs, lengths)
    for row, length in enumerate(lengths):
        alone, _ = network(inputs[row : row + 1, :length], lengths[row : row + 1])
        torch.testing.assert_close(together[row, : sizes[row]], alone[0], atol=1e-4, rtol=0)


@DEVICES
def test_training_killed_in_mid_epoch_resumes_to_the_same_weights(examples, monkeypatch, device):
    job, whole, broken = JOB.model_copy(update={"device": device}), examples("whole"), examples("broken")
    losses = trainer.train(whole, job, 1, Executor(1))
    assert losses[-1] < 0.7 * losses[0]
    step, seen = trainer.Trainer.step, []

    def dying(self, *arguments):
        seen.append((self.epoch, self.batch))
        step(self, *arguments)
        if seen.count((1, 2)) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(trainer.Trainer, "step", dying)
    with pytest.raises(KeyboardInterrupt):
        trainer.train(broken, job, 1, Executor(1))
    assert trainer.train(broken, job, 1, Executor(1)) == losses
    assert len(seen) == len(set(seen)) + 1
    assert torch.equal(weights(whole), weights(broken))


def test_running_out_of_memory_shrinks_the_batch_and_changes_nothing_else(examples, monkeypatch):
    job, roomy, tight = JOB.model_copy(update=STEADY), examples("roomy"), examples("tight")
    losses, loss, room = trainer.train(roomy, job, 1, Executor(1)), Frames.loss, 2

    def simulated(self, batch, device):
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return loss(self, batch, device)

    monkeypatch.setattr(Frames, "loss", simulated)
    assert trainer.train(tight, job, 1, Executor(1)) == pytest.approx(losses, abs=1e-3)
    room = 0
    with pytest.raises(UserError, match="does not fit"):
        trainer.train(examples("none"), job, 1, Executor(1))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_that_really_runs_out_of_memory_still_trains(tmp_path, caplog):
    labels = [np.zeros(3000, int)] * 64
    write_examples(tmp_path, (np.ones((3000, 64)) for _ in labels), {"pdfs": labels}, 100)
    shape = SHAPE.model_copy(update={"width": 512, "layers": 12})
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2**30 / torch.cuda.get_device_properties(0).total_memory)
    try:
        job = JOB.model_copy(update={"device": "cuda", "shape": shape, "batch_seconds": 2000, "learning_rate": 1e-4})
        losses = trainer.train(tmp_path, job, 1, Executor(1))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "memory ran out" in caplog.text
    assert losses[-1] < losses[0]


def test_two_processes_under_torchrun_learn(examples):
    losses = trainer.train(examples("two"), JOB.model_copy(update={"batch_seconds": 3}), 2, Executor(2))
    assert losses[-1] < 0.7 * losses[0]


def test_clips_are_batched_by_length_and_halved_when_memory_runs_out():
    clips, seen = [np.zeros(length) for length in (10, 100, 9, 95, 90, 85)], []

    def run(batch):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        seen.append(list(map(len, batch)))
        return seen[-1]

    assert in_batches(run, clips, "cuda") == list(map(len, clips))
    assert sorted(seen) == [[10, 9], [90, 85], [100, 95]]


@pytest.mark.parametrize("norm", ["group", "layer"])
def test_the_quick_layers_agree_with_the_librarys(tmp_path, norm):
    encoder = Encoder.open(tiny_wav2vec2(tmp_path / "tiny", norm))
    clip = np.random.default_rng(0).normal(0.1, 0.2, 40_123).astype(np.float32)
    with torch.inference_mode():
        plain = encoder([clip])[0]
    speed_up(encoder.model, torch.float32)
    with torch.inference_mode():
        assert (encoder([clip])[0] - plain).abs().max() < 0.02 * plain.std()
    assert encoder.frame_shift == 0.02


def test_a_tree_of_sentences_scores_as_each_does_alone():
    hub = library()
    sizes = {"d_model": 16, "decoder_layers": 2, "encoder_layers": 1, "vocab_size": 9, "pad_token_id": 0}
    config = hub.WhisperConfig(decoder_attention_heads=2, encoder_attention_heads=2, init_std=0.5, **sizes)
    decoder, heard = hub.WhisperModel(config).decoder.eval(), torch.randn(1, 7, 16)
    hearing = Hearing(decoder, heard, range(9))
    hearing.grow([1, 2, 3, 4], [-1, 0, 1, 1])
    for row, tokens in zip(hearing.grow([5, 6], [3, 2]), ([1, 2, 4, 5], [1, 2, 3, 6]), strict=True):
        alone = decoder(torch.tensor([tokens]), None, heard).last_hidden_state[0, -1] @ decoder.embed_tokens.weight.T
        assert row == pytest.approx(alone.detach().numpy(), abs=1e-3)


def test_a_model_that_cannot_be_downloaded_says_how_to_use_a_folder(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=r"could not be downloaded(.|\n)*--set pretrained.model=DIR"):
        Encoder.open("nobody/no-such-model")
    with pytest.raises(UserError, match=r"pretrained\.model: "):
        Encoder.open(tmp_path)


def test_a_models_own_code_is_never_run(tmp_path):
    folder = tiny_wav2vec2(tmp_path / "tiny")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    named = {"auto_map": {"AutoModelForCTC": "own.Model", "AutoConfig": "own.Config"}}
    named |= dict.fromkeys(["attn_implementation", "_attn_implementation"], "nobody/kernel")
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | named))
    assert Encoder.open(folder).model.config._attn_implementation == "sdpa"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("frames", [1, 3, 200])
def test_tempo_and_pitch_are_changed_as_scipy_interpolates(frames):
    random = np.random.default_rng(frames)
    energies = random.normal(size=(frames, 64)).astype(np.float32)
    rows, columns = (np.append(random.uniform(0, size - 1, 50), [0, size - 1]) for size in energies.shape)
    wanted = map_coordinates(energies, np.meshgrid(rows, columns, indexing="ij"), order=1, mode="nearest")
    assert _resampled(energies, rows, columns) == pytest.approx(wanted, abs=1e-5)
