// Which parts of the two arrangements are heard.

import { useState } from "../vendor/htm-preact.js";

const NONE = { solo: [], mute: [] };

/** `toggle(side, "solo" or "mute", part)` switches a part, and `roleOf` tells the player what to do with it. */
export function useMixer() {
  const [sides, setSides] = useState({ a: NONE, b: NONE });
  const has = (side, state, part) => sides[side][state].includes(part);
  function toggle(side, state, part) {
    const parts = sides[side][state];
    const changed = parts.includes(part) ? parts.filter((other) => other !== part) : [...parts, part];
    setSides({ ...sides, [side]: { ...sides[side], [state]: changed } });
  }
  /** A part that is silent in the file is heard only if it matched, or is soloed. */
  function roleOf(side, { part, role, notes }) {
    if (part === undefined) return role;
    if (has(side, "mute", part)) return undefined;
    if (sides[side].solo.length) return has(side, "solo", part) && (notes.drums ? role : "matched");
    return (role === "matched" || !notes.silent) && role;
  }
  return { has, toggle, roleOf };
}

/** A player for each part of an arrangement, where those that play the passage `selected` stand out. */
export const playersOf = ({ parts, matched_parts }, selected) =>
  parts.map((notes, part) => {
    const matched = matched_parts[selected]?.includes(part);
    return { notes, part, program: notes.program, role: notes.drums ? "drums" : matched ? "matched" : "backing" };
  });
