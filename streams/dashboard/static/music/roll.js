// A piano roll of one work, with some of its passages picked out.

import { html, useMemo } from "../vendor/htm-preact.js";
import { bars } from "../core/format.js";
import { beatScale, notesPath, pitchScale, visibleNotes } from "./geometry.js";
import { Bars, Clipped, Keys, Playhead, RULER } from "./grid.js";
import { useGestures } from "./panning.js";
import { barNumberAt } from "./timing.js";

const HEIGHT = 172;
const MIN_CROWDED_HEIGHT = 4;

/**
 * `line` is the index of the line to draw and `spans` the passages, of which `selected` stands out.
 * `marks` are `{kind, range}` strips along the ruler, which `flipped` puts below the notes.
 */
export function Roll({ side, roll, line, spans, selected, marks, view, width, flipped, position, onSelect, onView }) {
  const notes = roll.lines[line];
  const [top, bottom] = flipped ? [0, HEIGHT - RULER] : [RULER, HEIGHT];
  const x = beatScale(view, width);
  const rows = useMemo(() => pitchScale([notes.pitches], top + 4, bottom - 4), [notes, top]);
  const [first, last] = visibleNotes(notes, view);
  // Crowded notes are flattened, or they would stand like a fence and hide the contour.
  const noteRows = { ...rows, row: Math.min(rows.row, Math.max(MIN_CROWDED_HEIGHT, width / (last - first + 1))) };
  const everyNote = useMemo(() => notesPath(notes, [first, last], x, noteRows), [notes, ...view, width]);
  const inView = ([start, end]) => end > view[0] && start < view[1];
  const across = ([start, end]) => ({ x: x(start), width: Math.max(x(end) - x(start), 2) });

  function passage(span, index) {
    const range = [span.start_beats, span.end_beats];
    return inView(range) && html`
      <g class="passage ${index === selected ? "selected" : ""}" onClick=${() => onSelect?.(index)}>
        <rect ...${across(range)} y=${top} height=${bottom - top} />
        ${span.line === line && html`<path d=${notesPath(notes, visibleNotes(notes, view, span), x, noteRows)} />`}
      </g>
    `;
  }
  const passages = useMemo(() => spans.map(passage), [spans, selected, everyNote]);

  return html`
    <svg
      class="roll side-${side}" width=${width} height=${HEIGHT} role="img" ...${useGestures(view, width, onView)}
      aria-label="Piano roll of ${notes.part}, ${bars(barNumberAt(roll, view[0]), barNumberAt(roll, view[1] - 0.01))}"
    >
      <${Keys} rows=${rows} width=${width} />
      <${Bars} ...${{ roll, view, x, width, top, bottom }} labelY=${flipped ? HEIGHT - 3 : 11} />
      <${Clipped} width=${width} height=${HEIGHT}>
        <path class="notes" d=${everyNote} />
        ${passages.filter((_, index) => index !== selected)} ${passages[selected]}
        ${marks.filter(({ range }) => inView(range)).map(({ kind, range }) => html`
          <rect class="mark ${kind}" ...${across(range)} y=${flipped ? bottom + 3 : top - 6} height="3" rx="1.5" />
        `)}
        ${position && html`<${Playhead} ...${{ position, view, x, top, bottom, onView }} />`}
      <//>
    </svg>
  `;
}

export const marksOf = (roll, freeRanges) => [
  ...roll.hook_ranges_beats.map((range) => ({ kind: "hook", range })),
  ...freeRanges.map((range) => ({ kind: "free", range })),
];
