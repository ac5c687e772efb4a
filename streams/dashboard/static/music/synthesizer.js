// The General MIDI synthesizer. It has no samples to download, and starts at the first note, as browsers require.

const DRUM_CHANNEL = 9;
const VOICES = 192; // Notes are handed over ahead of time, and each holds a voice from then on.
const CENTRE = 64;
/** What a note is for decides its channel, and so its volume and its place between the speakers. */
const ROLES = {
  matched: { channel: 0, volume: 112, pan: CENTRE },
  backing: { channel: 1, volume: 60, pan: CENTRE },
  left: { channel: 2, volume: 100, pan: 16 },
  right: { channel: 3, volume: 100, pan: 112 },
  drums: { channel: DRUM_CHANNEL, volume: 64, pan: CENTRE },
};

let synth;

/** Gives `now()` in seconds, `sound(role, program, pitch, velocity, start, end)`, and `silence()`. */
export function openSynthesizer() {
  synth ??= new WebAudioTinySynth({ voices: VOICES, useReverb: 0 });
  const context = synth.getAudioContext();
  context.resume();
  for (const { channel, volume, pan } of Object.values(ROLES)) {
    synth.setChVol(channel, volume);
    synth.setPan(channel, pan);
  }
  return {
    now: () => context.currentTime,
    sound(role, program, pitch, velocity, start, end) {
      const { channel } = ROLES[role];
      // A note keeps the instrument that it was struck with, so any number of parts can share a channel.
      synth.setProgram(channel, program);
      synth.noteOn(channel, pitch, velocity, start);
      synth.noteOff(channel, pitch, end);
    },
    silence() {
      for (const { channel } of Object.values(ROLES)) synth.allSoundOff(channel);
      synth.setChVol(DRUM_CHANNEL, 0); // Drums that have been handed over cannot be called back.
    },
  };
}
