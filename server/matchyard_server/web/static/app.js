// What every page loads. Links and forms work without it.

import { refresh } from "/static/live.js";

const search = document.querySelector("input[type=search]");
let typing;
search?.addEventListener("input", () => {
  const address = new URL(location);
  address.searchParams.set(search.name, search.value);
  address.searchParams.delete("page");
  clearTimeout(typing);
  typing = setTimeout(() => {
    history.replaceState(null, "", address);
    refresh();
  }, 150);
});

// Opening a run keeps the scroll position and the focus.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState(null, "", link.href);
  refresh();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || !search || event.target.closest("input, select, textarea")) return;
  event.preventDefault();
  search.focus();
});

// A file may be dropped anywhere on a page that has the upload form.
const upload = document.getElementById("upload");
if (upload) {
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
  document.addEventListener("drop", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    upload.open = true;
    const { file, name } = upload.querySelector("form").elements;
    file.files = event.dataTransfer.files;
    const items = [...event.dataTransfer.items];
    const isOneFile = items.length === 1 && !items[0].webkitGetAsEntry()?.isDirectory;
    file.setCustomValidity(isOneFile ? "" : "Drop one file. Pack a folder as .zip or .tar.gz first.");
    if (file.reportValidity()) name.focus();
  });
  upload.addEventListener("change", (event) => event.target.setCustomValidity(""));
}
