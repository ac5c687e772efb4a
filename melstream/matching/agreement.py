"""Describes how two aligned arrangements agree, for the network that tells a version from a shared chord loop."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from melstream.compiling import kernel
from melstream.matching.following import SHIFTS, follow, shared_onsets
from melstream.matching.frames import CHROMA_UNITS, STRIDE, Frames, restatements
from melstream.matching.lines import FlatLines
from melstream.matching.warping import CHANCE_LIKENESS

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


class Agreement(NamedTuple):
    """The arrays after the features have an entry for each pair of frames."""

    features: NDArray[np.float32]
    likeness: NDArray[np.float32]
    novelty: NDArray[np.float32]
    shared_onsets: NDArray[np.float32]


@kernel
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
    ours, theirs = np.empty((count, 12), np.float32), np.empty((count, 12), np.float32)
    likeness, common = np.zeros(count, np.float32), np.zeros(12 * STRIDE, np.float32)
    for pair in range(count):
        squares = 0.05
        for pitch_class in range(12):
            our = ours[pair, pitch_class] = frames.chroma[pairs[pair, 0], pitch_class] / CHROMA_UNITS
            their = source_frames.chroma[pairs[pair, 1], (pitch_class - semitones) % 12] / CHROMA_UNITS
            theirs[pair, pitch_class] = their
            likeness[pair] += our * their
            squares += (our + their) ** 2
        for pitch_class in range(12):
            common[pitch_class * STRIDE + pair] = (ours[pair, pitch_class] + theirs[pair, pitch_class]) / squares**0.5
    again, earlier = restatements(common, count)

    features, novelty, spread = np.zeros(FEATURE_COUNT, np.float32), np.empty(count, np.float32), 1.0
    for pair in range(count):
        gain, frame = likeness[pair] - CHANCE_LIKENESS, pairs[pair, 0]
        novelty[pair] = novelty_of(again[pair], 0.1)
        features[NEW_IN_QUERY] += gain * novelty_of(restated[0][frame], 0.0)
        features[NEW_CHORDS_IN_QUERY] += gain * novelty_of(restated[1][frame], 0.0)
        features[NEW_IN_BOTH] += gain * novelty_of(again[pair], 0.0)
        features[VARIETY] += (1 - again[pair]) / count
        features[SKIPS] += pair > 0 and pairs[pair].sum() - pairs[pair - 1].sum() > 2
        # Two songs on one loop each depart from its last round in their own way. Two versions depart alike.
        expected, both, our_squares, their_squares = min(again[pair] / 0.65, 1.0), 0.0, 0.0, 0.0
        for pitch_class in range(12):
            our = ours[pair, pitch_class] - expected * ours[earlier[pair], pitch_class]
            their = theirs[pair, pitch_class] - expected * theirs[earlier[pair], pitch_class]
            both, our_squares, their_squares = both + our * their, our_squares + our**2, their_squares + their**2
        features[INNOVATION] += both
        spread += our_squares * their_squares
    features[INNOVATION_SPREADS] = features[INNOVATION] / np.sqrt(spread)

    forward, means = follow(lines, frames, source_frames, pairs, novelty, -semitones)
    backward, source_means = follow(
        source_lines, source_frames, frames, np.ascontiguousarray(pairs[:, ::-1]), novelty, semitones
    )
    best_shift, most = SHIFTS // 2, 0.0
    for shift in range(SHIFTS):
        lead, best, total = _followed(forward[:, shift], lines.saliences)
        source_lead, source_best, source_total = _followed(backward[:, SHIFTS - 1 - shift], source_lines.saliences)
        if total + source_total + best + source_best > most:
            best_shift, most = shift, total + source_total + best + source_best
            features[LEADS_FOLLOWED], features[BEST_LINES_FOLLOWED] = lead + source_lead, best + source_best
            features[ALL_LINES_FOLLOWED] = total + source_total
    shared = shared_onsets(frames, source_frames, pairs, -semitones, best_shift)

    features[WARPING_SCORE], features[LENGTH] = score, count
    features[MEAN_LIKENESS], features[SHARED_ONSETS] = likeness.mean(), shared.mean()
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
    return Agreement(features, likeness, novelty, shared)


@kernel
def _followed(bits: NDArray[np.float32], saliences: NDArray[np.float32]) -> tuple[float, float, float]:
    """The bits of the lead line, of the best line, and of all the lines that earn more than chance gives."""
    best = total = 0.0
    for line in range(len(bits)):
        weighed = bits[line] * (saliences[line] + 0.05) ** 0.25
        best, total = max(best, weighed), total + max(weighed - _LINE_BITS, 0.0)
    return bits[0], best, total


@kernel
def _weighed_mean(values: NDArray[np.float32], saliences: NDArray[np.float32]) -> float:
    total = weights = 0.0
    for line in range(len(values)):
        total, weights = total + values[line] * saliences[line], weights + saliences[line]
    return total / weights
