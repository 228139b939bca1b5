// Choosing or changing one's password, and proving it again.

import { identify, me, path, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, field, toast } from "./controls.js";

/** @param {() => void} done */
export function choosePassword(done) {
  const current =
    !me.session?.may_reset && h("input", { type: "password", required: true, autocomplete: "current-password" });
  const password = h("input", { type: "password", required: true, autocomplete: "new-password" });
  const inputs = [
    h("input", { hidden: true, autocomplete: "username", value: me.name }),
    current && field("Current password", current),
    field(
      "New password",
      password,
      `At least 10 characters. You sign in as ${me.name}. Your other devices are signed out.`,
    ),
  ];
  ask(
    me.session?.has_password ? "Change your password" : "Choose a password",
    inputs,
    "Save the password",
    async () => {
      await post("/v1/session/password", { current: current ? current.value : null, password: password.value });
      await identify();
      toast("The password is saved.");
      done();
    },
  );
}

/**
 * For a form whose change needs a fresh sign-in: the field that it may need, and what to do before it sends.
 * @returns {Promise<{input: Child, prove: () => Promise<void>}>}
 */
export async function freshSignIn() {
  await identify();
  const password = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const why = "You signed in more than 15 minutes ago, and this change needs a fresh sign-in.";
  const input = me.session?.has_password ? field("Your password", password, why) : h("p", "note", `${why} Choose a password on the People page first.`);
  const prove = async () => {
    const old = me.session;
    if (!old || old.is_fresh || !old.has_password) return;
    await post("/v1/sign-in", { name: me.name, password: password.value });
    await identify();
    await remove(path`/v1/sessions/${old.id}`);
  };
  return { input: !me.session?.is_fresh && input, prove };
}
