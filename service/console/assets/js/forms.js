// Sends forms without leaving the page, so that a refusal of any kind loses nothing.
import { element, on } from "./dom.js";
import { forget, forgetInEveryTab, stopWarning } from "./drafts.js";
import { clearErrors, explain } from "./errors.js";
import { quiet, refresh } from "./live.js";
import { ask, toast, toastOnNextPage } from "./notices.js";
import { fragment, send } from "./server.js";

function refused(form, outcome) {
  if (outcome.revision) form.elements.revision.value = outcome.revision;
  const explanation = explain(form, outcome);
  const place = form.querySelector("[data-problem]");
  if (place) place.replaceChildren(...explanation);
  else toast(element("span", {}, ...explanation), "bad");
}

async function accepted(form, { location: next, notice, html }) {
  clearErrors(form);
  form.querySelector("[data-problem]")?.replaceChildren();
  if ("forgetsDrafts" in form.dataset) forgetInEveryTab();
  if (!next) {
    form.dispatchEvent(new Event("accepted", { bubbles: true }));
    toast(notice);
    return refresh();
  }
  forget(form);
  stopWarning();
  if (html) await ask(fragment(html), "Done");
  if (notice) toastOnNextPage(notice);
  location.assign(next);
}

on("submit", "form[method=post]", async (form, event) => {
  event.preventDefault();
  const button = event.submitter;
  const fields = new FormData(form, button);
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const question = button?.dataset.confirm;
  if (form.ariaBusy || (question && !(await ask(question, button.textContent, { dangerous: true })))) return;
  form.ariaBusy = "true";
  await quiet();
  const outcome = await send(url, fields);
  if (outcome.problem) refused(form, outcome);
  else await accepted(form, outcome);
  if (outcome.problem || !outcome.location) form.ariaBusy = null;
});

// A page that the back button brings out of the browser's cache is out of date, and may still be busy.
addEventListener("pageshow", (event) => event.persisted && location.reload());
