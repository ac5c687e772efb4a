// From beats and pitches to pixels. A view is the `[from, to]` beats that a roll shows.

import { firstFrom } from "./timing.js";

export const GUTTER = 34;
const MIN_VIEW_BEATS = 4;
const MIN_SEMITONES = 14;
const MAX_NOTE_HEIGHT = 9;
const MIN_NOTE_WIDTH = 2;

export const wholeView = (roll) => [0, roll.end_beats];

/** The view moved and, if need be, shrunk to lie inside the limits. */
export function within([earliest, latest], [from, to]) {
  const length = Math.min(Math.max(to - from, MIN_VIEW_BEATS), latest - earliest);
  const start = Math.max(earliest, Math.min(from, latest - length));
  return [start, start + length];
}

export function around({ start_beats, end_beats }, share) {
  const margin = (end_beats - start_beats) * share;
  return [start_beats - margin, end_beats + margin];
}

export function zoomed([from, to], factor, centre) {
  const fixed = centre >= from && centre <= to ? centre : (from + to) / 2;
  return [fixed - (fixed - from) / factor, fixed + (to - fixed) / factor];
}

export const shifted = ([from, to], beats) => [from + beats, to + beats];

export const beatScale = ([from, to], width) => (beats) => GUTTER + ((beats - from) / (to - from)) * (width - GUTTER);

/** Rows for every pitch in `pitchLists`, between two heights. `y` is a row's middle. */
export function pitchScale(pitchLists, top, bottom) {
  let [low, high] = [Infinity, -Infinity];
  for (const pitches of pitchLists) {
    for (const pitch of pitches) [low, high] = [Math.min(low, pitch), Math.max(high, pitch)];
  }
  const margin = Math.max(1, Math.ceil((MIN_SEMITONES - (high - low)) / 2));
  [low, high] = [low - margin, high + margin];
  const row = (bottom - top) / (high - low + 1);
  return { low, high, row, y: (pitch) => bottom - (pitch - low + 0.5) * row };
}

/** The first and last notes in view, of the whole line or of one span of it. */
export const visibleNotes = (line, [from, to], { first_note = 0, last_note = Infinity } = {}) => [
  Math.max(first_note, firstFrom(line.onsets_beats, from) - 1),
  Math.min(last_note, firstFrom(line.onsets_beats, to) - 1),
];

/**
 * One SVG path for the notes `first` to `last`. Notes too narrow to tell apart are drawn as one,
 * so the path grows with the picture and not with the work.
 */
export function notesPath(line, [first, last], x, rows, thickness = 1) {
  const height = Math.min(Math.max(rows.row, 3), MAX_NOTE_HEIGHT) * thickness;
  const runs = [];
  const latestRun = new Map();
  for (let note = first; note <= last; note++) {
    const pitch = line.pitches[note];
    const left = x(line.onsets_beats[note]);
    const right = Math.max(x(line.onsets_beats[note] + line.durations_beats[note]) - 1, left + MIN_NOTE_WIDTH);
    const run = latestRun.get(pitch);
    if (run && left <= run.right) run.right = Math.max(run.right, right);
    else latestRun.set(pitch, runs[runs.push({ pitch, left, right }) - 1]);
  }
  function rectangle({ pitch, left, right }) {
    const [from, to, top] = [left, right, rows.y(pitch) - height / 2].map((pixels) => pixels.toFixed(1));
    return `M${from} ${top}H${to}v${height.toFixed(1)}H${from}z`;
  }
  return runs.map(rectangle).join("");
}
