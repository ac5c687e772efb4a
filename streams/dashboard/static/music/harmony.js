// A passage whose harmony matched has no one line. All of a work's notes stand in for one, to draw and to play.

import { firstFrom } from "./timing.js";

const MIDDLE_C = 60;
const SLACK_BEATS = 1e-3;

export const isHarmony = (passage) => passage.basis === "harmony";

/** The rolls `a` and `b`, and the passages, with those of harmony pointing into a last line that holds every note. */
export function withAllParts({ passages }, sides) {
  const [a, b] = ["query", "source"].map((side, place) => ({
    ...sides[side],
    lines: sides.all_parts ? [...sides[side].lines, sides.all_parts[place]] : sides[side].lines,
    free_beats: sides[`${side}_free_beats`],
  }));
  function inAllParts({ lines }, span) {
    const noteAt = (beats) => firstFrom(lines.at(-1).onsets_beats, beats - SLACK_BEATS);
    const notes = { first_note: noteAt(span.start_beats), last_note: noteAt(span.end_beats) - 1 };
    return { ...span, ...notes, line: lines.length - 1, allParts: true };
  }
  const pointed = (passage) => ({ ...passage, query: inAllParts(a, passage.query), source: inAllParts(b, passage.source) });
  return { rolls: { a, b }, passages: passages.map((passage) => (isHarmony(passage) ? pointed(passage) : passage)) };
}

/** Chords are alike in whichever octave their notes lie. */
export const inOneOctave = (pitch) => MIDDLE_C + (((pitch % 12) + 12) % 12);
