// One passage of B, moved into A's key and tempo and drawn over A.

import { html, useLayoutEffect, useMemo, useState } from "../vendor/htm-preact.js";
import { useWidth } from "../core/hooks.js";
import { Card } from "../parts/controls.js";
import { around, beatScale, notesPath, pitchScale, visibleNotes, within } from "./geometry.js";
import { Bars, Clipped, Keys, Playhead, RULER } from "./grid.js";
import { inOneOctave, isHarmony } from "./harmony.js";
import { Scroller, useGestures } from "./panning.js";

const HEIGHT = 200;
const MIN_PIXELS_PER_NOTE = 10;
const NOTES_PER_CHORD = 4;

function Layers({ rolls, passage, toA, view, width, position, onView }) {
  const { query, source, transposition_semitones: semitones } = passage;
  const x = beatScale(view, width);
  const { a, b, rows } = useMemo(() => {
    const fold = isHarmony(passage) ? inOneOctave : (pitch) => pitch;
    const moved = (line, by) => ({ ...line, pitches: line.pitches.map((pitch) => fold(pitch + by)) });
    const [a, b] = [moved(rolls.a.lines[query.line], 0), moved(rolls.b.lines[source.line], semitones)];
    const pitchesOf = (line, span) => line.pitches.slice(span.first_note, span.last_note + 1);
    return { a, b, rows: pitchScale([pitchesOf(a, query), pitchesOf(b, source)], RULER + 4, HEIGHT - 4) };
  }, [rolls, passage]);
  return html`
    <svg
      class="roll overlay" width=${width} height=${HEIGHT} role="img" ...${useGestures(view, width, onView)}
      aria-label="Overlay of the passage in A and in B"
    >
      <${Keys} rows=${rows} width=${width} />
      <${Bars} roll=${rolls.a} ...${{ view, x, width }} top=${RULER} bottom=${HEIGHT} labelY="14" />
      <${Clipped} width=${width} height=${HEIGHT}>
        <path class="under" d=${notesPath(a, visibleNotes(a, view, query), x, rows, 1.2)} />
        <path
          class="over"
          d=${notesPath(b, visibleNotes(b, view.map(toA.back), source), (beats) => x(toA.forward(beats)), rows, 0.42)}
        />
        ${position && html`<${Playhead} ...${{ position, view, x, onView }} top=${RULER} bottom=${HEIGHT} />`}
      <//>
    </svg>
  `;
}

/** `toA` maps B's beats to A's. A passage too long to read at once opens on its first notes, and scrolls. */
export function Overlay({ rolls, passage, toA, number, position }) {
  const [plot, width] = useWidth();
  const { query } = passage;
  const limits = around(query, 0.004);
  const [view, setView] = useState(limits);
  const onView = (view) => setView(within(limits, view));
  useLayoutEffect(() => {
    const firstHidden = query.first_note + Math.ceil(width / MIN_PIXELS_PER_NOTE) * (isHarmony(passage) ? NOTES_PER_CHORD : 1);
    onView(firstHidden > query.last_note ? limits : [limits[0], rolls.a.lines[query.line].onsets_beats[firstHidden]]);
  }, [passage, width]);

  const tools = html`
    <span class="push row">
      <span class="key under side-a">A</span><span class="key over side-b">B, moved to fit A</span>
    </span>
    <${Scroller} ...${{ limits, view, onView }} label="Scroll the overlay" />
  `;
  return html`
    <${Card} title="Passage ${number} in one key${isHarmony(passage) ? ", octave" : ""} and tempo" tools=${tools}>
      <div ref=${plot}>
        ${width > 0 && html`<${Layers} ...${{ rolls, passage, toA, view, width, position, onView }} />`}
      </div>
    <//>
  `;
}
