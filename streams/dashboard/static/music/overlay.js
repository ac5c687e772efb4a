// One passage of B, moved into A's key and tempo and drawn over A.

import { html, useMemo } from "../vendor/htm-preact.js";
import { around, beatScale, notesPath, pitchScale } from "./geometry.js";
import { Bars, Clipped, Keys, Playhead, RULER } from "./grid.js";
import { mapping } from "./timing.js";

const HEIGHT = 210;

const notesOf = (span) => [span.first_note, span.last_note];
const pitchesOf = (roll, span) => roll.lines[span.line].pitches.slice(span.first_note, span.last_note + 1);

/** From B's beats to A's: one steady stretch that joins the first notes and the last, so rhythms still differ. */
export function alignment(rolls, passage) {
  const ends = (roll, span) => notesOf(span).map((note) => roll.lines[span.line].onsets_beats[note]);
  return mapping(ends(rolls.b, passage.source), ends(rolls.a, passage.query));
}

export function Overlay({ rolls, passage, width, position }) {
  const { query, source, transposition_semitones: semitones } = passage;
  const view = around(query, 0.01);
  const x = beatScale(view, width);
  const { rows, a, b } = useMemo(() => {
    const moved = pitchesOf(rolls.b, source).map((pitch) => pitch + semitones);
    const rows = pitchScale([pitchesOf(rolls.a, query), moved], RULER + 4, HEIGHT - 4);
    const movedRows = { ...rows, y: (pitch) => rows.y(pitch + semitones) };
    const { forward } = alignment(rolls, passage);
    return {
      rows,
      a: notesPath(rolls.a.lines[query.line], notesOf(query), x, rows, 1.15),
      b: notesPath(rolls.b.lines[source.line], notesOf(source), (beats) => x(forward(beats)), movedRows, 0.45),
    };
  }, [rolls.a, rolls.b, passage, width]);
  return html`
    <svg class="roll overlay" width=${width} height=${HEIGHT} role="img" aria-label="Overlay of the passage in A and in B">
      <${Keys} rows=${rows} width=${width} />
      <${Bars} roll=${rolls.a} ...${{ view, x, width }} top=${RULER} bottom=${HEIGHT} labelY="14" />
      <${Clipped} width=${width} height=${HEIGHT}>
        <path class="under" d=${a} />
        <path class="over" d=${b} />
        ${position && html`<${Playhead} position=${position} x=${x} top=${RULER} bottom=${HEIGHT} />`}
      <//>
    </svg>
  `;
}
