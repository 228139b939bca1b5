// What stays around every page: the navigation, the count of what waits, and the state of the connection.

import { me, path, remove } from "../lib/api.js";
import { fill, focus, h } from "../lib/dom.js";
import { dropDrafts } from "../lib/drafts.js";
import { on } from "../lib/feed.js";
import { notices } from "../lib/notices.js";
import { waiting } from "../lib/waiting.js";
import { button, toast, toasts } from "./controls.js";
import { brand, icon } from "./icons.js";
import { pauseNotice } from "./pause.js";

/** @type {[label: string, icon: import("./icons.js").Icon, paths: string[]][]} */
const PLACES = [
  ["Home", "home", ["", "settings"]],
  ["Inbox", "inbox", ["inbox", "approvals", "questions"]],
  ["Chat", "chat", ["chat"]],
  ["Runs", "runs", ["runs"]],
  ["Workflows", "workflows", ["workflows", "new-workflow"]],
  ["Gate", "gate", ["gate", "audit"]],
  ["People", "people", ["people"]],
];

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

/** Choosing the system's own theme goes back to following the system. */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem("theme") ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem("theme");
  else localStorage.setItem("theme", next);
  applyTheme();
}

async function signOut() {
  if (!me.session) return toast("This page is signed in by a token, which the People page revokes.");
  await remove(path`/v1/sessions/${me.session.id}`);
  sessionStorage.clear();
  dropDrafts();
  location.assign("/");
}

/** Draws the shell, and returns what puts a page into it. */
export function shell() {
  const [main, count, offline] = [h("main"), h("span", "count"), h("p", { class: "offline", role: "status" })];
  const role = h("small");
  const links = PLACES.map(([label, picture, [first]]) =>
    h(
      "a",
      { href: `/${first}`, "data-place": picture },
      icon(picture),
      h("span", {}, label),
      label === "Inbox" && count,
    ),
  );
  fill(
    document.body,
    button("Skip to the page", () => focus(main), { look: "skip" }),
    h(
      "header",
      "side",
      h("a", { class: "brand", href: "/" }, brand()),
      h("nav", { "aria-label": "Pages" }, links),
      h(
        "div",
        "account",
        h("span", "me", h("strong", {}, me.name), role),
        button("", switchTheme, { look: "quiet", icon: "theme", name: "Switch between light and dark" }),
        button("", signOut, { look: "quiet", icon: "leave", name: "Sign out" }),
      ),
    ),
    h("div", "content", pauseNotice(), main),
    offline,
    toasts,
  );

  const entitle = () => {
    const total = waiting.prompts.length + notices.unseen.length + notices.broken.length;
    const number = total > 0 ? `${total}${waiting.more ? "+" : ""}` : "";
    fill(count, number);
    document.title = `${number && `(${number}) `}${main.querySelector("h1")?.textContent ?? ""} · Sayso`;
  };
  waiting.addEventListener("change", entitle);
  notices.addEventListener("change", entitle);
  on("online", (online) => fill(offline, !online && "Reconnecting to Sayso… Nothing is lost."));

  /** @param {string} place @param {HTMLElement} page @param {number} top */
  return (place, page, top) => {
    if (place === "chat") sessionStorage.setItem("last-chat", location.pathname);
    const chat = links.find((link) => link.dataset.place === "chat");
    chat?.setAttribute("href", sessionStorage.getItem("last-chat") ?? "/chat");
    const isFirst = !main.firstChild;
    links.forEach((link, at) => (link.ariaCurrent = PLACES[at]?.[2].includes(place) ? "page" : null));
    main.replaceChildren(page);
    fill(role, me.role);
    scrollTo(0, top);
    entitle();
    const start = page.querySelector("[autofocus]") ?? (isFirst ? null : page.querySelector("h1"));
    if (start instanceof HTMLElement) focus(start);
  };
}
