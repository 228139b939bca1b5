// Unsaved workflow texts, which this browser keeps for each person.

import { me } from "./api.js";

const keyOf = (/** @type {string} */ name) => `workflow/${me.name}/${name}`;

/** @param {string} name @returns {WorkflowDraft | null} */
export function readDraft(name) {
  try {
    const draft = JSON.parse(localStorage.getItem(keyOf(name)) ?? "null");
    return typeof draft?.base === "string" && typeof draft.text === "string" ? draft : null;
  } catch {
    return null;
  }
}

/** Says whether there was room for it. @param {string} name @param {WorkflowDraft} draft */
export function keepDraft(name, draft) {
  try {
    localStorage.setItem(keyOf(name), JSON.stringify(draft));
    return true;
  } catch {
    dropDraft(name);
    return false;
  }
}

/** @param {string} name */
export const dropDraft = (name) => localStorage.removeItem(keyOf(name));

/** For signing out, since the next person at this browser could read them. */
export function dropDrafts() {
  for (const key of Object.keys(localStorage)) if (key.startsWith(keyOf(""))) localStorage.removeItem(key);
}
