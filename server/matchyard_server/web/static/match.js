// Opens the replay of a match page.

import { mountViewer } from "/static/viewer/viewer.js";

const root = document.querySelector(".viewer");
const { replay, module } = root.parentElement.dataset;

async function load(path) {
  const response = await fetch(path);
  if (response.ok) return response.json();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  throw new Error(page.getElementById("problem")?.textContent ?? response.statusText);
}

try {
  const [match, { createView }] = await Promise.all([load(replay), import(module)]);
  mountViewer(root, match, createView, (step) => load(`${replay}/${step}`));
} catch (error) {
  root.querySelector('[data-part="hover"]').textContent = `The replay cannot be shown. ${error.message}`;
}
