// Web Push for this browser. The subscription lasts as long as the session.

import { get, me, post, remove } from "./api.js";

const ROUTE = "/v1/session/push";
const WORKER = "/service-worker.js";

/** The only policy that the page may make, and it gives only this address. */
const policy = /** @type {any} */ (window).trustedTypes?.createPolicy("service-worker", {
  createScriptURL: () => WORKER,
});

export const canPush = () => "serviceWorker" in navigator && "PushManager" in window && me.session !== null;

/** As it was when last looked at, in any tab. */
export const isPushOn = () => localStorage.getItem("push") === me.session?.id;

/** @param {boolean} isOn */
function remember(isOn) {
  if (isOn && me.session) localStorage.setItem("push", me.session.id);
  else localStorage.removeItem("push");
}

async function subscription() {
  return (await navigator.serviceWorker.getRegistration())?.pushManager.getSubscription();
}

/** Either side may have ended the subscription. */
export async function refreshPush() {
  remember(canPush() && Boolean(await subscription()) && (await get(ROUTE)).subscribed);
}

/** The browser must already allow notifications. */
export async function startPush() {
  await navigator.serviceWorker.register(policy?.createScriptURL(WORKER) ?? WORKER);
  const { pushManager } = await navigator.serviceWorker.ready;
  // An earlier one may be for another key, or one that the service has dropped.
  await (await subscription())?.unsubscribe();
  const { key } = await get(ROUTE);
  const { endpoint } = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
  await post(ROUTE, { endpoint });
  remember(true);
}

export async function stopPush() {
  await remove(ROUTE);
  remember(false);
  await (await subscription())?.unsubscribe();
}
