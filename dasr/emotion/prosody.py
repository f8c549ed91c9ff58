"""68 prosodic features: functionals of pitch, intensity and formants (Liang, Wu and Sheng, 2013, section VIII B).

The paper does not list them. Ours are eight functionals of each of eight contours, and four measures of voicing.
"""

import librosa
import numpy as np

from dasr.core.arrays import FloatArray

RATE = 16000
FRAME, HOP = 640, 160  # samples
PITCH_RANGE = 60.0, 600.0
QUIETEST = 30  # dB below the loudest frame, for a voiced one
LEAST_PERIODICITY = 0.5  # the correlation of a voiced frame with itself, one period on
FORMANTS, FORMANT_RATE, LPC_ORDER, WIDEST_FORMANT = 4, 10000, 12, 600
CONTOURS = ("pitch", "pitch change", "intensity", "intensity change", *(f"formant {n + 1}" for n in range(FORMANTS)))
FUNCTIONALS = "mean", "deviation", "minimum", "maximum", "range", "median", "interquartile range", "slope"
NAMES = (*(f"{c} {f}" for c in CONTOURS for f in FUNCTIONALS), "voiced share", "voiced runs", "jitter", "shimmer")


def prosody(samples: FloatArray) -> FloatArray:
    """As NAMES lists them. Pitch is in semitones above 100 Hz, intensity in dB, formants in Hz, slopes a second."""
    samples = np.pad(samples, (0, max(FRAME - len(samples), 0)))
    hertz = librosa.yin(
        samples, fmin=PITCH_RANGE[0], fmax=PITCH_RANGE[1], sr=RATE, frame_length=FRAME, hop_length=HOP, center=False
    )
    frames = librosa.util.frame(samples, frame_length=FRAME, hop_length=HOP, axis=0)
    intensity = 10 * np.log10(np.square(frames).mean(axis=1) + 1e-10)
    now = frames[:, : FRAME // 2]
    later = np.take_along_axis(frames, np.rint(RATE / hertz).astype(int)[:, None] + np.arange(FRAME // 2), 1)
    periodicity = (now * later).sum(axis=1) / np.sqrt(np.square(now).sum(axis=1) * np.square(later).sum(axis=1) + 1e-20)
    loud = intensity > intensity.max() - QUIETEST
    voiced, times = loud & (periodicity > LEAST_PERIODICITY), np.arange(len(frames)) * HOP / RATE
    pitch, held = 12 * np.log2(hertz / 100), voiced[1:] & voiced[:-1]
    contours = [
        (times[voiced], pitch[voiced]),
        (times[1:][held], np.diff(pitch)[held]),
        (times[loud], intensity[loud]),
        (times[1:][loud[1:]], np.diff(intensity)[loud[1:]]),
        *((times[voiced], formant) for formant in _formants(frames[voiced]).T),
    ]
    wobbles = (np.abs(np.diff(contour)[held]).sum() / max(held.sum(), 1) for contour in (pitch, intensity))
    voicing = voiced.mean(), (voiced.sum() - held.sum()) * RATE / len(samples), *wobbles
    return np.concatenate([*(_functionals(*contour) for contour in contours), voicing]).astype(np.float32)


def _formants(frames: FloatArray) -> FloatArray:
    """(frames, FORMANTS): the sharp poles of a linear predictor, or NaN where there are too few."""
    if not len(frames):
        return np.empty((0, FORMANTS))
    frames = np.diff(librosa.resample(frames * np.hanning(FRAME), orig_sr=RATE, target_sr=FORMANT_RATE, res_type="fft"))
    companions = np.tile(np.eye(LPC_ORDER, k=-1), (len(frames), 1, 1))
    companions[:, 0] = -librosa.lpc(frames, order=LPC_ORDER)[:, 1:]
    poles = np.log(np.linalg.eigvals(companions) + 1e-12 + 0j) * FORMANT_RATE / (2 * np.pi)
    sharp = (poles.imag > 90) & (poles.imag < FORMANT_RATE / 2 - 50) & (-2 * poles.real < WIDEST_FORMANT)
    return np.sort(np.where(sharp, poles.imag, np.nan), axis=1)[:, :FORMANTS]


def _functionals(times: FloatArray, values: FloatArray) -> FloatArray:
    times, values = times[np.isfinite(values)], values[np.isfinite(values)]
    if len(values) < 2:
        return np.zeros(len(FUNCTIONALS))
    low, first, median, third, high = np.percentile(values, [0, 25, 50, 75, 100])
    slope = np.cov(times, values)[0, 1] / times.var(ddof=1)
    return np.array([values.mean(), values.std(), low, high, high - low, median, third - first, slope])
