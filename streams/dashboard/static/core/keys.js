// Keyboard shortcuts. A view declares its own, so the list that `?` shows is always the true one.

import { useLayoutEffect, useRef } from "../vendor/htm-preact.js";

const SWITCH_KEY = "melstream.shortcuts";
const SEQUENCE_MS = 1500;
const TEXT_FIELDS = "textarea, select, input:not([type=radio], [type=checkbox], [type=file], [type=range])";
const groups = new Set();
let previous = { key: "", at: 0 };

/** `shortcuts` maps a key, or two in a row such as "g q", to `[description, action]`. */
export function useShortcuts(heading, shortcuts) {
  const group = useRef();
  group.current = { heading, shortcuts };
  useLayoutEffect(() => {
    groups.add(group);
    return () => groups.delete(group);
  }, []);
}

export const activeShortcuts = () => [...groups].map((group) => group.current);

// Single keys get in the way of speech input, so they can be turned off.
export const shortcutsOn = () => localStorage.getItem(SWITCH_KEY) !== "false";
export const switchShortcuts = (on) => localStorage.setItem(SWITCH_KEY, on);

const actionFor = (keys) => activeShortcuts().find(({ shortcuts }) => shortcuts[keys])?.shortcuts[keys][1];

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (!shortcutsOn() || document.querySelector("dialog[open]")) return;
  if (event.target.matches(TEXT_FIELDS)) {
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault(); // A search box would otherwise be emptied, unnoticed, while its filter stayed.
    event.target.blur();
    return;
  }
  const key = event.key?.toLowerCase(); // Autofill sends events without one.
  const follows = event.timeStamp - previous.at < SEQUENCE_MS;
  const action = (follows && actionFor(`${previous.key} ${key}`)) || actionFor(key);
  previous = { key: action ? "" : key, at: event.timeStamp };
  if (action) {
    event.preventDefault();
    action();
  }
});
