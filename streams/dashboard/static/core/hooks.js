import { useEffect, useLayoutEffect, useRef, useState } from "../vendor/htm-preact.js";

/**
 * Runs `load(signal)` whenever `subject` changes. `reload` fetches the same subject again behind what is shown.
 * With `keep`, the previous subject's data stays until the next arrives, so that a list does not blink.
 */
export function useLoad(load, subject, { keep = false } = {}) {
  const key = JSON.stringify(subject);
  const [result, setResult] = useState({});
  const reload = useRef();
  useLayoutEffect(() => {
    const controller = new AbortController();
    let [running, wanted] = [false, false];
    // One request at a time: answers cannot arrive out of order, and a busy stream cannot pile them up.
    reload.current = async () => {
      wanted = true;
      if (running) return;
      running = true;
      while (wanted && !controller.signal.aborted) {
        wanted = false;
        const outcome = await load(controller.signal).then((data) => ({ data }), (error) => ({ error }));
        if (controller.signal.aborted) return;
        setResult((shown) => (outcome.error?.passing && shown.key === key && shown.data ? shown : { ...outcome, key }));
      }
      running = false;
    };
    reload.current();
    return () => controller.abort();
  }, [key]);
  const loading = result.key !== key;
  return { ...(loading && !keep ? {} : result), loading, reload: () => reload.current() };
}

/** `run(action)` performs a change, with `busy` and `error` to show meanwhile and after. */
export function useAction() {
  const [state, setState] = useState({});
  async function run(action) {
    setState({ busy: true });
    setState(await action().then(() => ({}), (error) => ({ error })));
  }
  return { ...state, run, reset: () => setState({}) };
}

/** A ref for an element, and its width in pixels. */
export function useWidth() {
  const element = useRef();
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry.contentRect.width)));
    setWidth(element.current.clientWidth);
    observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, width];
}

export function useInterval(action, milliseconds) {
  const latest = useRef();
  latest.current = action;
  useEffect(() => {
    const timer = setInterval(() => document.hidden || latest.current(), milliseconds);
    return () => clearInterval(timer);
  }, []);
}

export function useTitle(title) {
  useLayoutEffect(() => {
    document.title = `${title} · melstream`;
  }, [title]);
}
