// Keeps a page current: on each event from the server, its [data-live] parts are fetched anew.

const RETRY_MS = 5000;

let source;
let retry;
let loading = false;
let stale = false;
let pressed = false;
let heldBack = false; // An update waits for the user's selection to end.
let connection = "";

/** Replace the live parts that differ, then announce "refreshed". Overlapping calls are merged. */
export async function refresh() {
  stale = true;
  if (loading) return;
  loading = true;
  try {
    while (stale) {
      stale = false;
      const address = location.href;
      const response = await fetch(address);
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      // Replacing a link between the press and the release would lose the click.
      while (pressed) await new Promise(requestAnimationFrame);
      if (response.status === 404) return startAgain();
      if (!response.ok) throw new Error(response.statusText);
      if (address === location.href) swap(fresh);
      else stale = true;
    }
    showConnection(source?.readyState === EventSource.OPEN ? "live" : connection);
  } catch {
    showConnection("offline");
    clearTimeout(retry);
    retry = setTimeout(refresh, RETRY_MS); // The event that asked for it will not come again.
  } finally {
    loading = false;
  }
}

/** What is shown may be no longer the visitor's to see, so it goes before the new page comes. */
function reload() {
  document.body.hidden = true;
  location.reload();
}

/** A form that is being sent may be what took the page away, and its answer leads on. */
function startAgain() {
  if (!document.querySelector("form[aria-busy]")) reload();
}

const lastServed = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));

function swap(fresh) {
  // The page has become another: a gate has a new check or its verdict, or a match its replay.
  const shape = (page) => `${page.body.dataset.events} ${page.querySelectorAll("[data-live]").length}`;
  if (shape(fresh) !== shape(document)) return startAgain();
  heldBack = false;
  for (const part of document.querySelectorAll("[data-live]")) {
    const update = fresh.getElementById(part.id);
    if (!update || update.innerHTML === lastServed.get(part.id)) continue;
    if (holdsSelection(part)) {
      heldBack = true;
      continue;
    }
    lastServed.set(part.id, update.innerHTML);
    const restore = remember(part);
    part.replaceChildren(...update.childNodes);
    restore();
  }
  document.dispatchEvent(new Event("refreshed"));
}

function holdsSelection(part) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(part, true);
}

/** What the user did to a part: where the focus is, what is unfolded, and how far it is scrolled. */
function remember(part) {
  const all = (selector) => [...part.querySelectorAll(selector)];
  const focusable = () => all("a, button, summary, [tabindex]");
  const focusIndex = focusable().indexOf(document.activeElement);
  const focusLink = document.activeElement.getAttribute("href");
  const unfolded = new Map(all("details[id]").map((details) => [details.id, details.open]));
  const scrolls = all(".scroll, pre").map((box) => [box.scrollLeft, box.scrollTop]);
  return () => {
    for (const details of all("details[id]")) details.open = unfolded.get(details.id) ?? details.open;
    all(".scroll, pre").forEach((box, index) => box.scrollTo(...(scrolls[index] ?? [0, 0])));
    if (focusIndex < 0) return;
    const sameLink = (element) => focusLink && element?.getAttribute("href") === focusLink;
    const samePlace = focusable()[focusIndex];
    (sameLink(samePlace) ? samePlace : (focusable().find(sameLink) ?? samePlace))?.focus({ preventScroll: true });
  };
}

function showConnection(state) {
  connection = state;
  const badge = document.getElementById("connection");
  if (!badge) return;
  const isPaused = heldBack && state === "live";
  badge.hidden = !state;
  badge.textContent = badge.dataset.state = isPaused ? "paused" : state;
  badge.title = isPaused ? "An update waits while text is selected" : "";
}

// A browser opens only six connections to a server, so a hidden tab gives its own back.
function connect() {
  source?.close();
  if (!document.body.dataset.events || document.hidden) return;
  source = new EventSource(document.body.dataset.events);
  source.addEventListener("message", ({ data }) => (data === "gone" ? startAgain() : refresh()));
  source.addEventListener("open", () => showConnection("live"));
  source.addEventListener("error", ({ target }) => {
    showConnection("offline");
    if (target.readyState === EventSource.CLOSED) setTimeout(connect, RETRY_MS); // Refused: it would not retry.
  });
}

document.addEventListener("visibilitychange", connect);
document.addEventListener("selectionchange", () => heldBack && getSelection().isCollapsed && refresh());
window.addEventListener("pagehide", () => source?.close());
window.addEventListener("pageshow", (event) => event.persisted && reload()); // Back, past a Sign out
window.addEventListener("pointerdown", (event) => (pressed = event.button === 0 && !event.target.closest("select")));
for (const type of ["pointerup", "pointercancel", "blur"]) {
  window.addEventListener(type, () => setTimeout(() => (pressed = false)));
}
connect();
