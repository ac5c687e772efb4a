// Plays lines with Web Audio oscillators: no samples to download.

import { useLayoutEffect, useState } from "../vendor/htm-preact.js";
import { firstFrom } from "./timing.js";

const LEAD_IN_SECONDS = 0.06;
const LOOK_AHEAD_SECONDS = 1.5; // Longer than the one second to which a hidden tab's timers are slowed.
const MAX_NOTES_PER_TICK = 200;
const TICK_MS = 200;
const TIMBRES = {
  a: { wave: "triangle", level: 0.3, pan: -0.7 },
  b: { wave: "square", level: 0.1, pan: 0.7 },
};

let context;

function sound(destination, { wave, level }, pitch, start, end) {
  const frequency = 440 * 2 ** ((pitch - 69) / 12);
  const oscillator = new OscillatorNode(context, {
    type: wave,
    frequency: Math.min(frequency, context.sampleRate / 2),
  });
  const envelope = new GainNode(context, { gain: 0 });
  const release = Math.max(end - 0.03, start + 0.03);
  envelope.gain.setTargetAtTime(level, start, 0.004);
  envelope.gain.setTargetAtTime(level * 0.4, start + 0.025, 0.25);
  envelope.gain.setTargetAtTime(0, release, 0.02);
  oscillator.connect(envelope).connect(destination);
  oscillator.start(start);
  oscillator.stop(release + 0.15);
}

/**
 * A voice is `{side, line, range, clock, semitones}`: a line, the beats to play, and their mapping to seconds.
 * Returns each side's position in beats as a function, and `stop`.
 */
function perform(voices, onEnd) {
  context ??= new AudioContext();
  context.resume();
  const output = new GainNode(context);
  output.connect(new BiquadFilterNode(context, { type: "lowpass", frequency: 2800 })).connect(context.destination);
  const began = context.currentTime + LEAD_IN_SECONDS;

  const parts = voices.map(({ side, line, range, clock, semitones }) => {
    const panner = new StereoPannerNode(context, { pan: voices.length > 1 ? TIMBRES[side].pan : 0 });
    panner.connect(output);
    const offset = began - clock.forward(range[0]);
    const timeOf = (beats) => offset + clock.forward(Math.min(beats, range[1]));
    let [next, end] = range.map((beats) => firstFrom(line.onsets_beats, beats - 1e-3));
    return {
      side,
      ends: timeOf(range[1]),
      position: () => Math.min(clock.back(Math.max(context.currentTime, began) - offset), range[1]),
      schedule(until) {
        for (let count = 0; next < end && timeOf(line.onsets_beats[next]) < until; next++, count++) {
          const onset = line.onsets_beats[next];
          if (count >= MAX_NOTES_PER_TICK) continue;
          sound(
            panner,
            TIMBRES[side],
            line.pitches[next] + semitones,
            Math.max(timeOf(onset), began),
            timeOf(onset + line.durations_beats[next]),
          );
        }
      },
    };
  });

  function tick() {
    for (const part of parts) part.schedule(context.currentTime + LOOK_AHEAD_SECONDS);
    if (parts.every((part) => context.currentTime > part.ends)) onEnd();
  }
  const timer = setInterval(tick, TICK_MS);
  tick();
  return {
    positions: Object.fromEntries(parts.map((part) => [part.side, part.position])),
    stop() {
      clearInterval(timer);
      output.gain.setTargetAtTime(0, context.currentTime, 0.015);
    },
  };
}

/** `toggle(name, voices)` starts a performance, or stops it if it is the one playing. Leaving the view stops it too. */
export function usePlayer() {
  const [playing, setPlaying] = useState();
  const stop = () => setPlaying(undefined);
  useLayoutEffect(() => playing?.stop, [playing]);
  return {
    playing: playing?.name,
    positions: playing?.positions ?? {},
    stop,
    toggle: (name, voices) => (playing?.name === name ? stop() : setPlaying({ name, ...perform(voices, stop) })),
  };
}
