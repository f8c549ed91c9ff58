import kaldi_native_fbank as knf
import numpy as np
import pytest
from corpora import demo_turns, samples_of

from dasr.features.cepstra import Cepstra
from dasr.features.front_end import FrontEnd
from dasr.features.mfcc import FeatureOptions, Mfcc
from dasr.features.pauses import LONGEST_SEGMENT, split_at_pauses


def mfcc(rate=16000, dither=0, cepstra=13, bins=23):
    return Mfcc(FeatureOptions(sample_rate=rate, cepstra=cepstra, mel_bins=bins, dither=dither, mean_prior_frames=0))


@pytest.mark.parametrize(("rate", "cepstra", "bins"), [(16000, 13, 23), (8000, 13, 23), (16000, 20, 40)])
def test_mfccs_are_kaldis(rate, cepstra, bins):
    samples = samples_of(demo_turns()[3]).astype(np.float32) + 0.05
    options = knf.MfccOptions()
    options.frame_opts.dither, options.frame_opts.samp_freq, options.use_energy = 0, rate, False
    options.num_ceps, options.mel_opts.num_bins = cepstra, bins
    peer = knf.OnlineMfcc(options)
    peer.accept_waveform(rate, (samples * 32768).tolist())
    peer.input_finished()
    expected = np.array([peer.get_frame(frame) for frame in range(peer.num_frames_ready)])
    np.testing.assert_allclose(mfcc(rate, 0, cepstra, bins)(samples), expected, atol=0.01)


@pytest.mark.parametrize(("samples", "frames"), [(0, 0), (399, 0), (400, 1), (1040, 5)])
def test_short_digital_silence_gives_finite_frames(samples, frames):
    cepstra = mfcc(dither=1)(np.zeros(samples, np.float32))
    assert cepstra.shape == (frames, 13)
    assert np.isfinite(cepstra).all()


def test_deltas_follow_their_definition_after_each_speakers_mean_is_removed():
    frames = np.random.default_rng(0).normal(size=(30, 2)).astype(np.float32)
    cepstra = Cepstra.of(frames, [12, 0, 3, 15], ["x", "y", "y", "x"])
    features = FrontEnd.with_deltas(cepstra, 0).apply(cepstra)

    def slope(x):
        return (2 * x[4:] + x[3:-1] - x[1:-3] - 2 * x[:-4]) / 10

    padded = np.pad(frames[:12] - np.concatenate([frames[:12], frames[15:]]).mean(axis=0), ((4, 4), (0, 0)), "edge")
    np.testing.assert_allclose(
        features[:12], np.hstack([padded[4:-4], slope(padded)[2:-2], slope(slope(padded))]), atol=1e-5
    )
    np.testing.assert_allclose(features[12:15, :2].mean(axis=0), 0, atol=1e-6)


def test_long_recordings_are_cut_in_their_pauses():
    energy = np.ones(7000)
    energy[2000:2040] = energy[4700:4740] = 0
    parts = split_at_pauses(energy)
    assert [energy[part.stop] for part in parts[:-1]] == [0, 0]
    assert np.concatenate([np.arange(7000)[part] for part in parts]).tolist() == list(range(7000))
    assert max(part.stop - part.start for part in split_at_pauses(np.ones(9001))) <= LONGEST_SEGMENT
