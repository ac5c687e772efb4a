"""Describes how two aligned arrangements agree, for the network that tells a version from a shared chord loop."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import borrowing_kernel, kernel
from melstream.matching.following import SHIFTS, follow, shared_onsets
from melstream.matching.frames import CHROMA_UNITS, TRANSPOSED, Frames, to_chroma
from melstream.matching.lines import FlatLines
from melstream.matching.warping import CHANCE_LIKENESS, restatements
from melstream.vectors import FLOAT_LANES, load, store, total

# Those before the means enter as signed square roots, which keeps long works within the fitted range.
(
    WARPING_SCORE,
    LENGTH,
    MEAN_LIKENESS,
    QUERY_SHARE,
    SOURCE_SHARE,
    NEW_IN_QUERY,
    NEW_CHORDS_IN_QUERY,
    NEW_IN_BOTH,
    INNOVATION,
    INNOVATION_SPREADS,
    VARIETY,
    SKIPS,
    SHARED_ONSETS,
    LEADS_FOLLOWED,
    BEST_LINES_FOLLOWED,
    ALL_LINES_FOLLOWED,
    BETTER_LEAD_MEAN,
    WORSE_LEAD_MEAN,
    LINES_MEAN,
    SIGNATURE_LIKENESS,
    SAME_KEY,
    TEMPO_DOUBLINGS,
    TYPICALITY,
) = range(23)
FEATURE_COUNT = TYPICALITY + 1

_LINE_BITS = 4.0
_CHORD_SCALE = 0.978  # of the likenesses of chords that the shipped network was fitted to


class Agreement(NamedTuple):
    """The arrays after the features have an entry for each pair of frames."""

    features: NDArray[np.float32]
    likeness: NDArray[np.float32]
    novelty: NDArray[np.float32]
    shared_onsets: NDArray[np.float32]
    shared_share: float
    """The mean of `shared_onsets`."""


@borrowing_kernel
def novelty_of(restated: float, least: float) -> float:
    """1 for a frame that is new, falling to `least` as it restates an earlier one more closely."""
    return min(max((0.85 - restated) / 0.4, least), 1.0)


@kernel
def agreement_of(
    query: tuple[FlatLines, Frames],
    source: tuple[FlatLines, Frames],
    restated: tuple[NDArray[np.float32], NDArray[np.float32]],
    pairs: NDArray[np.int64],
    semitones: int,
    score: float,
    wholes: tuple[float, float, float],
) -> Agreement:
    """`restated` says how far each frame of the query restates an earlier one: in detail, and in its chords alone.

    `wholes` are the likeness of the two signatures, the ratio of the tempos, and how typical the signatures are.
    """
    (lines, frames), (source_lines, source_frames), count = query, source, len(pairs)
    ours, theirs = np.zeros((count, FLOAT_LANES), np.float32), np.zeros((count, FLOAT_LANES), np.float32)
    likeness, common = np.empty(count, np.float32), np.empty((count, FLOAT_LANES), np.float32)
    reverse, classes, unit = np.empty((count, 2), np.int64), TRANSPOSED[-semitones % 12], np.float32(1 / CHROMA_UNITS)
    for pair in range(count):
        frame, source_frame = reverse[pair, 1], reverse[pair, 0] = pairs[pair, 0], pairs[pair, 1]
        for pitch_class in range(12):
            ours[pair, pitch_class] = frames.chroma[frame, pitch_class] * unit
            theirs[pair, pitch_class] = source_frames.chroma[source_frame, classes[pitch_class]] * unit
    for pair in range(count):
        our, their = load(ours, pair * FLOAT_LANES), load(theirs, pair * FLOAT_LANES)
        likeness[pair] = total(our * their)
        store(common, pair * FLOAT_LANES, our + their)
    again, earlier = restatements(to_chroma(common, 0.05))

    features, novelty, spread = np.zeros(FEATURE_COUNT, np.float32), np.empty(count, np.float32), 1.0
    for pair in range(count):
        gain, frame = likeness[pair] - CHANCE_LIKENESS, pairs[pair, 0]
        novelty[pair] = novelty_of(again[pair], 0.1)
        features[NEW_IN_QUERY] += gain * novelty_of(restated[0][frame], 0.0)
        features[NEW_CHORDS_IN_QUERY] += gain * novelty_of(_CHORD_SCALE * restated[1][frame], 0.0)
        features[NEW_IN_BOTH] += gain * novelty_of(again[pair], 0.0)
        features[VARIETY] += (1 - again[pair]) / count
        features[SKIPS] += pair > 0 and frame - pairs[pair - 1, 0] + pairs[pair, 1] - pairs[pair - 1, 1] > 2
        # Two songs on one loop each depart from its last round in their own way. Two versions depart alike.
        expected = min(again[pair] / 0.65, 1.0)
        our = load(ours, pair * FLOAT_LANES) - load(ours, earlier[pair] * FLOAT_LANES) * expected
        their = load(theirs, pair * FLOAT_LANES) - load(theirs, earlier[pair] * FLOAT_LANES) * expected
        features[INNOVATION] += total(our * their)
        spread += total(our * our) * total(their * their)
    features[INNOVATION_SPREADS] = features[INNOVATION] / np.sqrt(spread)

    forward, means = follow(lines, frames, source_frames, pairs, novelty, -semitones)
    backward, source_means = follow(source_lines, source_frames, frames, reverse, novelty, semitones)
    best_shift, most = SHIFTS // 2, 0.0
    for shift in range(SHIFTS):
        lead, best, summed = _followed(forward[:, shift], lines.saliences)
        source_lead, source_best, source_summed = _followed(backward[:, SHIFTS - 1 - shift], source_lines.saliences)
        if summed + source_summed + best + source_best > most:
            best_shift, most = shift, summed + source_summed + best + source_best
            features[LEADS_FOLLOWED], features[BEST_LINES_FOLLOWED] = lead + source_lead, best + source_best
            features[ALL_LINES_FOLLOWED] = summed + source_summed
    shared = shared_onsets(frames, source_frames, pairs, -semitones, best_shift)

    features[WARPING_SCORE], features[LENGTH] = score, count
    for pair in range(count):
        features[MEAN_LIKENESS] += likeness[pair] / count
        features[SHARED_ONSETS] += shared[pair] / count
    shared_share = features[SHARED_ONSETS]
    features[QUERY_SHARE], features[SOURCE_SHARE] = count / len(frames.chroma), count / len(source_frames.chroma)
    for feature in range(BETTER_LEAD_MEAN):
        features[feature] = np.copysign(np.sqrt(abs(features[feature])), features[feature])
    our_means, their_means = means[:, best_shift], source_means[:, SHIFTS - 1 - best_shift]
    features[BETTER_LEAD_MEAN], features[WORSE_LEAD_MEAN] = (
        max(our_means[0], their_means[0]),
        min(our_means[0], their_means[0]),
    )
    features[LINES_MEAN] = _weighed_mean(our_means, lines.saliences) + _weighed_mean(
        their_means, source_lines.saliences
    )
    features[SIGNATURE_LIKENESS], features[SAME_KEY] = wholes[0], semitones % 12 == 0
    features[TEMPO_DOUBLINGS] = min(abs(np.log2(wholes[1])), 0.3)
    features[TYPICALITY] = wholes[2]
    return Agreement(features, likeness, novelty, shared, shared_share)


@borrowing_kernel
def _followed(bits: NDArray[np.float32], saliences: NDArray[np.float32]) -> tuple[float, float, float]:
    """The bits of the lead line, of the best line, and of all the lines that earn more than chance gives."""
    best = summed = 0.0
    for line in range(len(bits)):
        weighed = bits[line] * np.sqrt(np.sqrt(saliences[line] + 0.05))
        best, summed = max(best, weighed), summed + max(weighed - _LINE_BITS, 0.0)
    return bits[0], best, summed


@borrowing_kernel
def _weighed_mean(values: NDArray[np.float32], saliences: NDArray[np.float32]) -> float:
    summed = weights = 0.0
    for line in range(len(values)):
        summed, weights = summed + values[line] * saliences[line], weights + saliences[line]
    return summed / weights
