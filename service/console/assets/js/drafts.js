// Keeps what is typed in a form until it is saved or discarded. The tab's own storage holds all of it.
// The browser's holds it for after the tab is closed, but for fields that may hold a credential.
import { all, on } from "./dom.js";
import { addRow, showRelevant } from "./fields.js";

const prefix = "draft ";
const keyOf = (form) => `${prefix}${document.body.dataset.account} ${form.getAttribute("action")}`;
const controlsOf = (form) => [...form.elements].filter((control) => control.name && control.type !== "file");
const propertyOf = (control) => (["checkbox", "radio"].includes(control.type) ? "checked" : "value");

// A data-secret may say what to look for. What the server sent is already redacted.
const holdsSecret = ({ dataset, value, defaultValue }) => "secret" in dataset && value !== defaultValue && new RegExp(dataset.secret, "i").test(value);

// read gives each name its controls' states, in order. One that is withheld is null.
function read(form, withheld = () => false) {
  const draft = {};
  for (const control of controlsOf(form)) (draft[control.name] ??= []).push(withheld(control) ? null : control[propertyOf(control)]);
  return JSON.stringify(draft);
}

function restore(form, draft) {
  for (const group of all("[data-rows]", form)) {
    const [, column = []] = Object.entries(draft).find(([name]) => name.startsWith(`${group.dataset.rows}[]`)) ?? [];
    const rows = all(".row", group);
    rows.slice(column.length).forEach((row) => row.remove());
    column.slice(rows.length).forEach(() => addRow(group));
  }
  for (const control of controlsOf(form)) {
    const state = draft[control.name]?.shift() ?? null;
    if (state !== null) control[propertyOf(control)] = state;
  }
  showRelevant(form);
}

const untouched = new Map();

export function forget(form) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(keyOf(form));
}

function forgetAll() {
  for (const storage of [sessionStorage, localStorage]) {
    for (const key of Object.keys(storage)) if (key.startsWith(prefix)) storage.removeItem(key);
  }
}

// Where the storage is full, the browser asks before the page is left.
const warn = (event) => event.preventDefault();
export const stopWarning = () => removeEventListener("beforeunload", warn);

// Each tab has a storage of its own, and a page on show, so a sign-out must reach them all.
const signOuts = new BroadcastChannel("sign-out");

signOuts.onmessage = () => {
  forgetAll();
  stopWarning();
  location.reload();
};

export function forgetInEveryTab() {
  forgetAll();
  signOuts.postMessage(null);
}

function keep(form) {
  const draft = read(form);
  if (draft === untouched.get(form)) return forget(form);
  try {
    sessionStorage.setItem(keyOf(form), draft);
    localStorage.setItem(keyOf(form), read(form, holdsSecret));
  } catch {
    addEventListener("beforeunload", warn);
  }
}

on("input", "form[data-draft]", keep);

on("click", "[data-discard]", (button) => {
  forget(button.form);
  location.reload();
});

for (const form of all("form[data-draft]")) {
  untouched.set(form, read(form));
  const draft = sessionStorage.getItem(keyOf(form)) ?? localStorage.getItem(keyOf(form));
  if (draft) {
    const newest = form.elements.revision?.value;
    restore(form, JSON.parse(draft));
    form.querySelector("[data-overtaken]").hidden = form.elements.revision?.value === newest;
    form.querySelector("[data-restored]").hidden = read(form) === untouched.get(form);
  }
}
