// Ways to move a view across the music, and to widen or narrow it.

import { html, useRef } from "../vendor/htm-preact.js";
import { useShortcuts } from "../core/keys.js";
import { IconButton } from "../parts/icons.js";
import { GUTTER, shifted, zoomed } from "./geometry.js";

const DRAG_PIXELS = 4;
const ZOOM_STEP = 1.6;

/** Dragging and sideways scrolling pan; Ctrl and the wheel, or a pinch on a touchpad, zoom. */
export function useGestures(view, width, onView) {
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
      const pointed =
        view[0] + (event.clientX - event.currentTarget.getBoundingClientRect().left - GUTTER) * beatsPerPixel;
      if (event.ctrlKey) onView(zoomed(view, Math.exp(-event.deltaY / 200), pointed));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) onView(shifted(view, event.deltaX * beatsPerPixel));
      else return;
      event.preventDefault();
    },
  };
}

/** The same panning for keyboards and touch. It appears once part of the music is out of sight. */
export function Scroller({ limits, view, label, onView }) {
  const slack = limits[1] - limits[0] - (view[1] - view[0]);
  const offset = view[0] - limits[0];
  return slack > 0.01 && html`
    <input
      class="scroller" type="range" aria-label=${label} min="0" max="200" value=${(200 * offset) / slack}
      onInput=${(event) => onView(shifted(view, (slack * event.target.value) / 200 - offset))}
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
