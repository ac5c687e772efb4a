// A piano roll of one work, with some of its passages picked out.

import { html, useMemo, useRef } from "../vendor/htm-preact.js";
import { bars } from "../core/format.js";
import { useShortcuts } from "../core/keys.js";
import { IconButton } from "../parts/icons.js";
import { GUTTER, beatScale, notesPath, pitchScale, shifted, visibleNotes, zoomed } from "./geometry.js";
import { Bars, Clipped, Keys, Playhead, RULER } from "./grid.js";
import { barAt } from "./timing.js";

const HEIGHT = 172;
const DRAG_PIXELS = 4;
const ZOOM_STEP = 1.6;

/** Dragging and sideways scrolling pan; Ctrl and the wheel, or a pinch on a touchpad, zoom. */
function useGestures(view, width, onView) {
  const drag = useRef();
  const beatsPerPixel = (view[1] - view[0]) / (width - GUTTER);
  return {
    onPointerDown: (event) => (drag.current = { view, x: event.clientX }),
    onPointerUp: () => (drag.current = null),
    onPointerMove(event) {
      const pixels = event.buttons && drag.current ? drag.current.x - event.clientX : 0;
      if (Math.abs(pixels) < DRAG_PIXELS) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      onView(shifted(drag.current.view, pixels * beatsPerPixel));
    },
    onWheel(event) {
      const pointed = view[0] + (event.clientX - event.currentTarget.getBoundingClientRect().left - GUTTER) * beatsPerPixel;
      if (event.ctrlKey) onView(zoomed(view, Math.exp(-event.deltaY / 200), pointed));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) onView(shifted(view, event.deltaX * beatsPerPixel));
      else return;
      event.preventDefault();
    },
  };
}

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
  const everyNote = useMemo(() => notesPath(notes, [first, last], x, rows), [notes, ...view, width]);
  const inView = ([start, end]) => end > view[0] && start < view[1];
  const across = ([start, end]) => ({ x: x(start), width: Math.max(x(end) - x(start), 2) });

  function passage(span, index) {
    const range = [span.start_beats, span.end_beats];
    const shown = [Math.max(first, span.first_note), Math.min(last, span.last_note)];
    return inView(range) && html`
      <g class="passage ${index === selected ? "selected" : ""}" onClick=${() => onSelect?.(index)}>
        <rect ...${across(range)} y=${top} height=${bottom - top} />
        ${span.line === line && html`<path d=${notesPath(notes, shown, x, rows)} />`}
      </g>
    `;
  }
  const passages = useMemo(() => spans.map(passage), [spans, selected, everyNote]);
  const follow = (beats) => (beats < view[0] || beats > view[1]) && onView(shifted(view, beats - view[0] - 0.25));

  return html`
    <svg
      class="roll side-${side}" width=${width} height=${HEIGHT} role="img" ...${useGestures(view, width, onView)}
      aria-label="Piano roll of ${notes.part}, ${bars(barAt(roll, view[0]), barAt(roll, view[1] - 0.01))}"
    >
      <${Keys} rows=${rows} width=${width} />
      <${Bars} ...${{ roll, view, x, width, top, bottom }} labelY=${flipped ? HEIGHT - 3 : 11} />
      <${Clipped} width=${width} height=${HEIGHT}>
        <path class="notes" d=${everyNote} />
        ${passages.filter((_, index) => index !== selected)} ${passages[selected]}
        ${marks.filter(({ range }) => inView(range)).map(({ kind, range }) => html`
          <rect class="mark ${kind}" ...${across(range)} y=${flipped ? bottom + 3 : top - 6} height="3" rx="1.5" />
        `)}
        ${position && html`<${Playhead} ...${{ position, x, top, bottom }} onMove=${follow} />`}
      <//>
    </svg>
  `;
}

/** The same panning for keyboards and touch. It appears once part of the work is out of sight. */
export function Scroller({ roll, view, label, onView }) {
  const slack = roll.end_beats - (view[1] - view[0]);
  return slack > 0.01 && html`
    <input
      class="scroller" type="range" aria-label=${label} min="0" max="200" value=${(200 * view[0]) / slack}
      onInput=${(event) => onView(shifted(view, (slack * event.target.value) / 200 - view[0]))}
    />
  `;
}

export function ZoomButtons({ onZoom }) {
  const [zoomIn, zoomOut] = [() => onZoom(ZOOM_STEP), () => onZoom(1 / ZOOM_STEP)];
  useShortcuts("Piano rolls", { "+": ["Zoom in", zoomIn], "-": ["Zoom out", zoomOut] });
  return html`
    <${IconButton} icon="minus" label="Zoom out" onClick=${zoomOut} />
    <${IconButton} icon="plus" label="Zoom in" onClick=${zoomIn} />
  `;
}

export const hookMarks = (roll) => roll.hook_ranges_beats.map((range) => ({ kind: "hook", range }));
