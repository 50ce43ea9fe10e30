// What a form can ask the server before it is saved: a preview as one types, or a test at a button's press.
import { all, element, latest, on } from "./dom.js";
import { clearErrors, explain, showErrors } from "./errors.js";
import { fragment, send } from "./server.js";
import { showTimes } from "./times.js";

function show(place, html) {
  place.replaceChildren(fragment(html));
  showTimes(place);
}

for (const preview of all("[data-preview]")) {
  const form = preview.closest("form");
  const watched = document.getElementById(preview.dataset.watch);
  const [title, ...waiting] = preview.children;
  const update = latest(120, async (signal) => {
    if (preview.dataset.needs?.split(" ").some((name) => !form.elements[name].value)) return preview.replaceChildren(title, ...waiting);
    const names = new Set(all("[name]", watched).map((control) => control.name));
    const outcome = await send(preview.dataset.preview, [...new FormData(form)].filter(([name]) => names.has(name)), signal);
    if (signal.aborted) return;
    const { blamed } = showErrors(watched, outcome.fields);
    if (outcome.html) show(preview, outcome.html);
    else preview.replaceChildren(title, element("p", { className: "calm" }, blamed.length ? "Correct the marked field to see them." : outcome.problem));
  });
  watched.addEventListener("input", update);
  update();
}

on("click", "[data-ask]", async (button) => {
  if (button.ariaBusy) return;
  const answer = document.getElementById(button.getAttribute("aria-controls"));
  button.ariaBusy = "true";
  answer.replaceChildren(element("p", { className: "verdict" }, "Running…"));
  const outcome = await send(button.dataset.ask, new FormData(button.form));
  button.ariaBusy = null;
  clearErrors(button.form);
  if (outcome.html) show(answer, outcome.html);
  else answer.replaceChildren(element("p", { className: "verdict problem" }, ...explain(button.form, outcome)));
  if (outcome.html) answer.scrollIntoView({ block: "nearest" });
});

on("keydown", "form", (form, event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault(); // in a field of one line, it could also save the form
  form.querySelector("[data-ask]:enabled")?.click();
});
