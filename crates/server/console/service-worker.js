// Shows a notification for each push message. It handles no requests and caches nothing.

/** @type {any} The types of a worker cannot be loaded beside those of a page. */
const worker = self;

async function openInbox() {
  // A window on another page may hold something that was typed, so it is left alone.
  /** @type {{url: string, focus(): Promise<unknown>}[]} */
  const windows = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  const inbox = windows.find((it) => new URL(it.url).pathname === "/inbox");
  return inbox ? inbox.focus() : worker.clients.openWindow("/inbox");
}

worker.addEventListener("install", () => worker.skipWaiting());

worker.addEventListener("push", (/** @type {any} */ event) => {
  const options = { body: "There is something new in your inbox.", icon: "/app-icon.png", tag: "inbox", renotify: true };
  event.waitUntil(worker.registration.showNotification("Sayso", options));
});

worker.addEventListener("notificationclick", (/** @type {any} */ event) => {
  event.notification.close();
  event.waitUntil(openInbox());
});
