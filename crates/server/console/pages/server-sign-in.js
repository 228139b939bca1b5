// Where a remote server's sign-in comes back to. The visit has no cookie, so the page passes the answer on.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { explained, header } from "../parts/controls.js";

/** @type {Page} */
export async function serverSignInPage({ query }) {
  // The code stays out of the browser's history.
  history.replaceState(null, "", location.pathname);
  const outcome = await post("/v1/settings/sign-in", { query: query.toString() }).then(
    (/** @type {{server: string}} */ { server }) => header(`Signed in to ${server}`, "Its tools ask until you trust them."),
    (error) => header("The sign-in was not completed", explained(error)),
  );
  return h("div", "page", outcome, h("p", {}, h("a", { href: "/settings" }, "Back to Set-up")));
}
