// The feed tells of changes that someone makes. Nobody makes a grant lapse, so a page has to look again by itself.

/** The shortest wait covers a clock that is ahead of the server's, and the longest one fits a timer. */
const [SOONEST, LATEST] = [1000, 3_600_000];

/** @type {WeakMap<object, number>} */
const timers = new WeakMap();

/** Calls `refresh` when the first of `items` ends. @param {{until: string | null}[]} items @param {() => Promise<unknown>} refresh */
export function refreshAtLapse(items, refresh) {
  clearTimeout(timers.get(refresh));
  const waits = items.flatMap(({ until }) => (until ? [Date.parse(until) - Date.now()] : []));
  if (waits.length === 0) return;
  const wait = Math.max(SOONEST, Math.min(LATEST, ...waits));
  timers.set(refresh, setTimeout(() => refresh().catch(() => {}), wait));
}
