// The buttons that play A, B or both, and what each of them plays.

import { html, useState } from "../vendor/htm-preact.js";
import { useShortcuts } from "../core/keys.js";
import { Icon } from "../parts/icons.js";
import { clockOf } from "./timing.js";

/** A work from the start of `span`, to its end or, with `playOn`, to the work's. Without a span, the whole lead line. */
export function voiceOf(side, roll, span, playOn) {
  const line = roll.lines[span?.line ?? 0];
  const range = [span?.start_beats ?? line.onsets_beats[0], span && !playOn ? span.end_beats : roll.end_beats];
  return { side, line, range, clock: clockOf(roll), semitones: 0 };
}

function movedIntoA(voice, { clock }, passage, toA) {
  return {
    ...voice,
    semitones: passage.transposition_semitones,
    clock: { forward: (beats) => clock.forward(toA.forward(beats)), back: (seconds) => toA.back(clock.back(seconds)) },
  };
}

export const PlayButton = ({ side = "", active, shortcut, onClick, children }) => html`
  <button class="play ${side && `side-${side}`}" aria-pressed=${active} aria-keyshortcuts=${shortcut} onClick=${onClick}>
    <${Icon} name=${active ? "stop" : "play"} />${children}
  </button>
`;

export function Transport({ rolls, passage, toA, player }) {
  const [options, setOptions] = useState({ playOn: false, matched: false });

  function play(name) {
    const a = voiceOf("a", rolls.a, passage?.query, options.playOn);
    const written = voiceOf("b", rolls.b, passage?.source, options.playOn);
    const b = passage && (options.matched || name === "both") ? movedIntoA(written, a, passage, toA) : written;
    player.toggle(name, { a: [a], b: [b], both: [a, b] }[name]);
  }
  useShortcuts("Listening", {
    a: ["Play A", () => play("a")],
    b: ["Play B", () => play("b")],
    t: ["Play both together", () => play("both")],
    s: ["Stop", player.stop],
  });

  const button = (name, side, shortcut, label) => html`
    <${PlayButton} ...${{ side, shortcut }} active=${player.playing === name} onClick=${() => play(name)}>${label}<//>
  `;
  const option = (name, label, title) => html`
    <label class="option" title=${title}>
      <input
        type="checkbox" checked=${options[name]} onChange=${() => setOptions({ ...options, [name]: !options[name] })}
      />
      ${label}
    </label>
  `;
  return html`
    <div class="row" role="group" aria-label="Playback">
      ${button("a", "a", "A", "Play A")} ${button("b", "b", "B", "Play B")} ${button("both", "", "T", "Play both")}
    </div>
    ${passage && html`
      <div class="row">
        ${option("matched", "B in A’s key", "Play B alone in A’s key and at A’s tempo")}
        ${option("playOn", "Keep playing", "Go on playing past the end of the passage")}
      </div>
    `}
  `;
}
