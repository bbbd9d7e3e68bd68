// Sends each form[data-in-place] without leaving the page, so that a mistake is mended where it was made.

const MB = 2 ** 20;

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-in-place]")) {
    if (form.method === "post") form.ariaBusy = "true";
    return;
  }
  event.preventDefault();
  if (form.ariaBusy) return; // The second half of a double click
  clearProblem(form);
  const tooLarge = [...form.querySelectorAll("[data-most-mb]")].find(
    (input) => input.files[0]?.size > input.dataset.mostMb * MB,
  );
  // The server would hang up on it, and the browser would not say why.
  if (tooLarge) return showProblem(form, tooLarge.name, `The file is larger than the limit of ${tooLarge.dataset.mostMb} MB.`);
  form.ariaBusy = "true";
  try {
    const response = await send(form, new FormData(form, event.submitter));
    if (response.ok) return location.assign(response.headers.get("location"));
    const problem = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("problem");
    const message = problem?.childNodes ?? [`The server answered with the status ${response.status}.`];
    showProblem(form, problem?.dataset.field, ...message);
  } catch {
    showProblem(form, "", "The server did not answer. What you entered is still here.");
  }
  form.ariaBusy = null;
});

document.addEventListener("input", ({ target }) => target.ariaInvalid && clearProblem(target.form));

function send(form, fields) {
  const headers = { Accept: "text/html", "X-Sent-By-Script": "1" };
  if (form.method === "get") return fetch(`${form.action}?${new URLSearchParams(fields)}`, { headers });
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  return fetch(form.action, { method: "POST", headers, body });
}

function showProblem(form, fieldName, ...message) {
  const note = Object.assign(document.createElement("span"), { className: "mistake", role: "alert" });
  note.append(...message);
  const field = form.elements.namedItem(fieldName ?? "");
  const label = field?.closest?.("label:not([hidden])");
  if (!label) return form.append(note);
  if (!label.parentElement.matches(".field")) {
    const both = Object.assign(document.createElement("div"), { className: "field" });
    label.replaceWith(both);
    both.append(label);
  }
  label.after(note);
  field.ariaInvalid = "true";
  field.ariaDescribedByElements = [note];
  field.focus();
}

function clearProblem(form) {
  form.querySelector(".mistake")?.remove();
  for (const field of form.elements) field.ariaInvalid = null;
}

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
