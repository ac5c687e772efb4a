// State that outlasts a view. It is kept for this tab alone, through reloads and sign-ins, and goes when the tab closes.

import { useLayoutEffect, useState } from "../vendor/htm-preact.js";

/** A value that any component may `use()`, and be drawn again when it is `set`. */
export function shared(value, onSet) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      listeners.forEach((redraw) => redraw({}));
      onSet?.(value);
    },
    use() {
      const [, redraw] = useState();
      useLayoutEffect(() => {
        listeners.add(redraw);
        return () => listeners.delete(redraw);
      }, []);
      return value;
    },
  };
}

/** A `shared` value that also survives a reload. */
export function stored(name, initial) {
  const key = `melstream.${name}`;
  const keep = (value) => sessionStorage.setItem(key, JSON.stringify(value));
  return shared(JSON.parse(sessionStorage.getItem(key)) ?? initial, keep);
}
