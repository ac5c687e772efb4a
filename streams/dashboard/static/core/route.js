// The address is the state: `#/view/id?name=value` names a view, its subject and every filter.

import { useEffect, useState } from "../vendor/htm-preact.js";

function currentRoute() {
  const [, view, id, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s);
  return { view: view || "queue", id: decoded(id), params: Object.fromEntries(new URLSearchParams(query)) };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // An address typed by hand may hold a bare percent sign.
  }
}

/** `?name=value` for the parameters that have a value, or nothing. */
export function queryString(params) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => (value ?? "") !== "")));
  return query && `?${query}`;
}

export const address = (view, id = "", params = {}) =>
  `#/${view}${id && `/${encodeURIComponent(id)}`}${queryString(params)}`;

/** The view changes at once, so that the next keystroke cannot reach the one that was left. */
export function go(hash) {
  location.hash = hash;
  dispatchEvent(new Event("hashchange"));
}

/** Changes parameters of the current view without adding a step to the browser's history. */
export function setParams(changes) {
  const { view, id, params } = currentRoute();
  history.replaceState(null, "", address(view, id, { ...params, ...changes }));
  dispatchEvent(new Event("hashchange"));
}

export function useRoute() {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = () => setRoute(currentRoute());
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}
