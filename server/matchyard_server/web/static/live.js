// Keeps a page current: on each event from the server, its [data-live] parts are fetched anew.

let loading = false;
let stale = false;
let pressed = false;

/** Replace the live parts that differ, then announce "refreshed". Overlapping calls are merged. */
export async function refresh() {
  stale = true;
  if (loading) return;
  loading = true;
  try {
    while (stale) {
      stale = false;
      const response = await fetch(location.href);
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      // Replacing a link between the press and the release would lose the click.
      while (pressed) await new Promise(requestAnimationFrame);
      if (response.ok) swap(fresh);
    }
  } catch {
    showConnection("offline");
  } finally {
    loading = false;
  }
}

const lastServed = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));

function swap(fresh) {
  for (const part of document.querySelectorAll("[data-live]")) {
    const update = fresh.getElementById(part.id);
    if (!update || update.innerHTML === lastServed.get(part.id) || holdsSelection(part)) continue;
    lastServed.set(part.id, update.innerHTML);
    const restore = remember(part);
    part.replaceChildren(...update.childNodes);
    restore();
  }
  document.dispatchEvent(new Event("refreshed"));
  // The page has become another: a gate has a new check or its verdict, or a match its replay.
  const shape = (page) => `${page.body.dataset.events} ${page.querySelectorAll("[data-live]").length}`;
  if (shape(fresh) !== shape(document)) location.reload();
}

function holdsSelection(part) {
  const selection = getSelection();
  return !selection.isCollapsed && part.contains(selection.anchorNode);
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
  const badge = document.getElementById("connection");
  badge.hidden = !state;
  badge.textContent = badge.dataset.state = state;
}

// A browser opens only six connections to a server, so a hidden tab gives its own back.
let source;
function connect() {
  source?.close();
  if (!document.body.dataset.events) return showConnection("");
  if (document.hidden) return;
  source = new EventSource(document.body.dataset.events);
  source.addEventListener("message", refresh);
  source.addEventListener("open", () => showConnection("live"));
  source.addEventListener("error", ({ target }) => {
    showConnection("offline");
    if (target.readyState === EventSource.CLOSED) setTimeout(connect, 5000); // Refused: it would not retry.
  });
}

document.addEventListener("visibilitychange", connect);
window.addEventListener("pagehide", () => source?.close());
window.addEventListener("pageshow", (event) => event.persisted && connect());
window.addEventListener("pointerdown", (event) => (pressed = event.button === 0 && !event.target.closest("select")));
for (const type of ["pointerup", "pointercancel", "blur"]) {
  window.addEventListener(type, () => setTimeout(() => (pressed = false)));
}
connect();
