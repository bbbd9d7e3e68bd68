// What every page loads. Links and forms work without it.

import "/static/forms.js";
import { refresh } from "/static/live.js";

const TYPING_MS = 150;
const sifter = document.querySelector("form[role=search]");
const search = sifter?.elements.q;
const withoutHash = (address) => address.split("#")[0];
let shown = withoutHash(location.href);
let typing;

/** Show another view of this page. It gets an address, which one Back undoes, and nothing scrolls. */
function step(address, isTyping = false) {
  if (String(address) === location.href) return;
  // All the letters of one search are one step.
  history[isTyping && history.state?.isTyping ? "replaceState" : "pushState"]({ isTyping }, "", address);
  if (!isTyping) fillSifter();
  follow();
}

function follow() {
  shown = withoutHash(location.href);
  // A shorter table would shorten the page, and so scroll it.
  document.body.style.minHeight = `${Math.max(scrollY + innerHeight, parseFloat(document.body.style.minHeight) || 0)}px`;
  getSelection().isCollapsed || getSelection().removeAllRanges();
  refresh();
}

function fillSifter() {
  clearTimeout(typing);
  for (const input of sifter?.querySelectorAll("input") ?? []) {
    input.value = new URLSearchParams(location.search).get(input.name) ?? "";
  }
}

/** This address, with what is in these boxes. */
function addressWith(...inputs) {
  const address = new URL(location);
  for (const { name, value } of inputs) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  address.searchParams.delete("page");
  return address;
}

search?.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => step(addressWith(search), true), TYPING_MS);
});

sifter?.addEventListener("submit", (event) => {
  event.preventDefault();
  step(addressWith(search, sifter.elements.where));
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const part = link.closest("[data-live]");
  if (link.closest("[aria-label=Pages]") && part.getBoundingClientRect().top < 0) part.scrollIntoView();
  step(link.href);
});

window.addEventListener("popstate", () => {
  if (withoutHash(location.href) === shown) return;
  fillSifter();
  follow();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || !search || event.target.closest("input, select, textarea")) return;
  event.preventDefault();
  search.focus();
});

// Only the browser knows the steps taken since the page came, and the turn of a replay.
for (const type of ["click", "pointerdown"]) {
  document.addEventListener(type, ({ target }) => {
    const link = target.closest('a[href^="/sign-in?then="]');
    if (link) link.search = new URLSearchParams({ then: location.pathname + location.search + location.hash });
  });
}
