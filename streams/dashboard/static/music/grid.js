// What lies behind and above the notes: keys, bar lines, and the playhead.

import { html, useEffect, useState } from "../vendor/htm-preact.js";
import { GUTTER, shifted } from "./geometry.js";
import { barAt } from "./timing.js";

export const RULER = 22;
const BLACK_KEYS = new Set([1, 3, 6, 8, 10]);
const MIN_BAR_LABEL_SPACING = 38;

const sequence = (first, last, step = 1) =>
  Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, index) => first + index * step);

export function Keys({ rows, width }) {
  const pitches = sequence(rows.low, rows.high);
  const stripe = (pitch) => `M${GUTTER} ${rows.y(pitch) - rows.row / 2}H${width}v${rows.row}H${GUTTER}z`;
  return html`
    <path class="black-keys" d=${pitches.filter((pitch) => BLACK_KEYS.has(pitch % 12)).map(stripe).join("")} />
    ${pitches
      .filter((pitch) => pitch % 12 === 0)
      .map((pitch) => html`<text x=${GUTTER - 7} y=${rows.y(pitch) + 3.5} text-anchor="end">C${pitch / 12 - 1}</text>`)}
  `;
}

export function Bars({ roll, view, x, width, top, bottom, labelY }) {
  const [first, last] = view.map((beats) => barAt(roll, beats));
  const pixelsPerBar = (x(roll.bar_starts_beats[last - 1]) - x(roll.bar_starts_beats[first - 1])) / (last - first);
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(MIN_BAR_LABEL_SPACING / (pixelsPerBar || width))));
  const lines = sequence(first - ((first - 1) % step), last, step)
    .map((bar) => [bar, Math.round(x(roll.bar_starts_beats[bar - 1])) + 0.5])
    .filter(([, left]) => left >= GUTTER && left < width - 16);
  return html`
    <path class="bar-lines" d=${lines.map(([, left]) => `M${left} ${top}V${bottom}`).join("")} />
    ${lines.map(([bar, left]) => html`<text x=${left + 1} y=${labelY}>${roll.bar_numbers[bar - 1]}</text>`)}
  `;
}

/** Hides whatever leaves the plot, such as a note that began before the view. */
export const Clipped = ({ width, height, children }) => html`
  <svg
    x=${GUTTER} width=${width - GUTTER} height=${height} viewBox="${GUTTER} 0 ${width - GUTTER} ${height}"
    aria-hidden="true"
  >
    ${children}
  </svg>
`;

/** Follows `position()`, in beats. It alone is drawn again on each frame, and it turns the page at the edge. */
export function Playhead({ position, view, x, top, bottom, onView }) {
  const [beats, setBeats] = useState(position);
  useEffect(() => {
    let frame = requestAnimationFrame(function follow() {
      setBeats(position());
      frame = requestAnimationFrame(follow);
    });
    return () => cancelAnimationFrame(frame);
  }, [position]);
  useEffect(() => {
    if (beats < view[0] || beats > view[1]) onView?.(shifted(view, beats - view[0]));
  }, [beats]);
  return html`<line class="playhead" x1=${x(beats)} x2=${x(beats)} y1=${top} y2=${bottom} />`;
}
