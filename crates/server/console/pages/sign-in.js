// The way in. It stands in for whichever page was asked for, and that page follows.

import { Problem, identify, me, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { callout, explained, field, form, toast } from "../parts/controls.js";
import { brand } from "../parts/icons.js";
import { ticked } from "../parts/text.js";

/** Returns once somebody is signed in. */
export async function signIn() {
  const code = location.pathname === "/sign-in" && location.hash.slice(1);
  if (location.pathname === "/sign-in") history.replaceState(null, "", "/");
  const refusal = code && (await post("/v1/sign-in", { code }).then(() => null, explained));
  const fault = await identify().then(
    () => null,
    (error) => !(error instanceof Problem && error.status === 401) && explained(error),
  );
  if (me.name && refusal) toast([refusal, ` You are still signed in as ${me.name}.`], "bad");
  if (me.name) return;

  const name = h("input", { required: true, autocomplete: "username", autocapitalize: "off" });
  const password = h("input", { required: true, type: "password", autocomplete: "current-password" });
  const over = new AbortController();
  const check = () => identify().then(() => over.abort());
  const submit = () => post("/v1/sign-in", { name: name.value, password: password.value }).then(check);
  document.title = "Sign in · Sayso";
  fill(
    document.body,
    h(
      "main",
      "door",
      h("p", "brand", brand()),
      h(
        "div",
        "card",
        h("h1", {}, "Sign in"),
        (refusal || fault) && callout("bad", "warning", refusal || fault),
        form([field("Name", name), field("Password", password)], "Sign in", submit),
      ),
      h(
        "p",
        "note",
        ticked(
          "No password yet, or forgotten it? Ask the owner for a sign-in link, or run `sayso link` on the server.",
        ),
      ),
    ),
  );
  name.focus();
  // A link may be used in another tab meanwhile.
  addEventListener("focus", () => check().catch(() => {}), { signal: over.signal });
  await new Promise((signedIn) => (over.signal.onabort = signedIn));
}
