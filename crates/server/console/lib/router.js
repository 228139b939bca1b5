// Moves between pages without loading the document again.

/** @type {(top: number) => void} */
let showPage = () => {};

const address = () => location.pathname + location.search;
let current = address();
/** @type {Map<string, number>} How far each page was scrolled when it was left. */
const positions = new Map();

/** @param {number} top */
function show(top) {
  current = address();
  showPage(top);
}

/** @param {string} to */
export function go(to) {
  positions.set(address(), scrollY);
  if (to !== address()) history.pushState(null, "", to);
  show(0);
}

/** Calls `open` now, and whenever the address changes, with where to scroll to. @param {(top: number) => void} open */
export function route(open) {
  showPage = open;
  // The browser would scroll before the page has been read again.
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => {
    positions.set(current, scrollY);
    show(positions.get(address()) ?? 0);
  });
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a[href^='/']") : null;
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(link.getAttribute("href") ?? "/");
  });
  show(0);
}
