// Toasts, and the one dialog.
import { element } from "./dom.js";

export function toast(text, tone = "good") {
  const shown = element("p", { className: `toast ${tone}`, onclick: () => shown.remove() }, text);
  document.getElementById("toasts").append(shown);
  setTimeout(() => shown.remove(), tone === "good" ? 4000 : 15000);
}

export const toastOnNextPage = (text) => sessionStorage.setItem("toast", text);

// ask resolves to whether the viewer agreed. Only a dangerous question can be declined.
export function ask(content, agree, { dangerous = false } = {}) {
  const dialog = document.getElementById("dialog");
  document.getElementById("dialog-text").replaceChildren(content);
  dialog.querySelector("[value=no]").hidden = !dangerous;
  Object.assign(dialog.querySelector("[value=yes]"), { textContent: agree, className: dangerous ? "primary danger" : "primary" });
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

const waiting = sessionStorage.getItem("toast");
sessionStorage.removeItem("toast");
if (waiting) toast(waiting);
