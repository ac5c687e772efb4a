// Beats, bars and seconds of one roll, and mappings from one scale of time to another.

/** The index of the first value that is not below `target`. */
export function firstFrom(sorted, target) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < target) low = middle + 1;
    else high = middle;
  }
  return low;
}

function interpolate(inputs, outputs, input) {
  const right = Math.min(Math.max(firstFrom(inputs, input), 1), inputs.length - 1);
  const slope = (outputs[right] - outputs[right - 1]) / (inputs[right] - inputs[right - 1]) || 1;
  return outputs[right - 1] + (input - inputs[right - 1]) * slope;
}

/** A piecewise linear map through the given points, continued past both ends, and its inverse. */
export const mapping = (inputs, outputs) => ({
  forward: (input) => interpolate(inputs, outputs, input),
  back: (output) => interpolate(outputs, inputs, output),
});

export const clockOf = (roll) => mapping(roll.clock_beats, roll.clock_seconds);
/** Bars as they are played, counted from 1. `barNumberAt` gives the number that a reader knows the bar by. */
export const barAt = (roll, beats) => Math.max(1, firstFrom(roll.bar_starts_beats, beats + 1e-6));
export const barNumberAt = (roll, beats) => roll.bar_numbers[barAt(roll, beats) - 1];
export const barStart = (roll, bar) => roll.bar_starts_beats[bar - 1] ?? roll.end_beats;
