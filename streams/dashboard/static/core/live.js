// The connection to the alert stream. An event only says that something changed: views then ask again,
// so catching up after a gap of any length costs one request.

import { useEffect, useLayoutEffect, useRef, useState } from "../vendor/htm-preact.js";
import { api, doubtSession } from "./api.js";
import { useInterval, useLoad } from "./hooks.js";

const RETRY_MS = 1500;
const HEARTBEAT_SECONDS = 5;
const SILENCE_MS = 3 * HEARTBEAT_SECONDS * 1000;
const REFRESH_GAP_MS = 700;
const WATCH_MS = 4000;

const listeners = new Set();
const announce = (alertId) => listeners.forEach((listener) => listener(alertId));

/** Holds the stream open, and returns "connecting", "live" or "lost". */
export function useConnection() {
  const [state, setState] = useState("connecting");
  useEffect(() => {
    let stream, timer;

    function close() {
      stream?.close();
      clearTimeout(timer);
    }
    function lose() {
      close();
      setState("lost");
      doubtSession(); // A stream cannot tell an ended sign-in from a stopped server; a request can.
      timer = setTimeout(connect, RETRY_MS);
    }
    function heard() {
      clearTimeout(timer);
      timer = setTimeout(lose, SILENCE_MS);
    }
    function connect() {
      close();
      // A browser allows six connections to one server, so a reviewer's background tabs must give theirs up.
      if (document.hidden) return;
      stream = new EventSource(api.streamUrl(HEARTBEAT_SECONDS));
      heard();
      stream.onerror = lose;
      stream.onopen = () => {
        setState("live");
        doubtSession();
        announce();
      };
      stream.onmessage = (event) => {
        heard();
        announce(JSON.parse(event.data).subject);
      };
      stream.addEventListener("heartbeat", heard);
    }

    connect();
    document.addEventListener("visibilitychange", connect);
    addEventListener("offline", lose);
    return () => {
      close();
      document.removeEventListener("visibilitychange", connect);
      removeEventListener("offline", lose);
    };
  }, []);
  return state;
}

/** Calls `refresh` when any alert changes, or only `alertId` if given, and after a gap in the stream. */
export function useChanges(refresh, alertId, gapMs = REFRESH_GAP_MS) {
  const latest = useRef();
  latest.current = refresh;
  useLayoutEffect(() => {
    let timer, due;
    function listener(changedId) {
      if (alertId && changedId && changedId !== alertId) return;
      due = Boolean(timer);
      if (due) return;
      latest.current();
      timer = setTimeout(() => {
        timer = undefined;
        if (due) listener();
      }, gapMs);
    }
    listeners.add(listener);
    return () => {
      listeners.delete(listener);
      clearTimeout(timer);
    };
  }, [alertId]);
}

/** A `useLoad` that keeps itself current. It also asks at intervals, since withdrawing a work may change no alert. */
export function useWatched(load, subject, { everyMs = WATCH_MS, gapMs } = {}) {
  const loaded = useLoad(load, subject);
  useChanges(loaded.reload, undefined, gapMs);
  useInterval(loaded.reload, everyMs);
  return loaded;
}

/** The standing of the work `id`, if given. `onChange` is called when its music is replaced or withdrawn. */
export function useWork(id, onChange) {
  const { data, error } = useWatched(async (signal) => id && api.work(id, signal), [id]);
  const version = error?.status === 404 ? "withdrawn" : data?.sha256;
  const before = useRef({});
  useLayoutEffect(() => {
    if (before.current.id === id && before.current.version && version) onChange();
    before.current = { id, version };
  }, [id, version]);
  return data;
}
