// Signs the visitor in, and then shows the page that the address names.

import { Problem, identify, me } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { follow, on, watch } from "./lib/feed.js";
import { refreshNotices } from "./lib/notices.js";
import { go, route } from "./lib/router.js";
import { refreshWaiting } from "./lib/waiting.js";
import { auditPage } from "./pages/audit.js";
import { chatPage } from "./pages/chat.js";
import { editorPage } from "./pages/editor.js";
import { gatePage } from "./pages/gate.js";
import { homePage } from "./pages/home.js";
import { inboxPage, promptPage } from "./pages/inbox.js";
import { peoplePage } from "./pages/people.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { serverSignInPage } from "./pages/server-sign-in.js";
import { settingsPage } from "./pages/settings.js";
import { signIn } from "./pages/sign-in.js";
import { workflowsPage } from "./pages/workflows.js";
import { button, explained, header } from "./parts/controls.js";
import { applyTheme, shell } from "./parts/shell.js";

/** @type {Record<string, Page>} By the first part of the path. A slash means that an id follows. */
const PAGES = {
  "": homePage,
  inbox: inboxPage,
  "approvals/": promptPage("approvals"),
  "questions/": promptPage("questions"),
  chat: chatPage,
  "chat/": chatPage,
  runs: runsPage,
  "runs/": runPage,
  workflows: workflowsPage,
  "workflows/": editorPage,
  "new-workflow": editorPage,
  gate: gatePage,
  audit: auditPage,
  people: peoplePage,
  settings: settingsPage,
  "server-sign-in": serverSignInPage,
};

/**
 * A page that failed for want of a server comes back with the server.
 * @param {unknown} error
 * @param {AbortSignal} signal
 */
function failure(error, signal) {
  if (!(error instanceof Problem)) reportError(error);
  const again = () => go(location.pathname + location.search);
  const missing = error instanceof Problem && error.status === 404;
  if (!missing) on("online", (online) => online && again(), signal);
  return h(
    "div",
    "page",
    header(missing ? "Not found" : "This page did not load", explained(error), button("Try again", again)),
  );
}

applyTheme();
await signIn();
if (me.role === "agent") {
  fill(document.body, h("main", "door", h("p", {}, "The console is for people. An agent's token works on the API.")));
} else {
  const show = shell();
  let visit = new AbortController();
  watch(undefined, (changes) => changes.setup, identify);
  follow();
  refreshWaiting().catch(() => {});
  refreshNotices().catch(() => {});
  route(async (top) => {
    visit.abort();
    const { signal } = (visit = new AbortController());
    document.querySelector("dialog")?.close();
    const [, place = "", id = ""] = location.pathname.split("/");
    const open = async () =>
      (PAGES[id ? `${place}/` : place] ?? homePage)({
        id: decodeURIComponent(id),
        query: new URLSearchParams(location.search),
        signal,
      });
    const page = await open().catch((error) => failure(error, signal));
    if (!signal.aborted) show(place, page, top);
  });
}
