// Fields that come and go: those that depend on another, and repeated rows.
import { all, element, on } from "./dom.js";
import { viewerZone } from "./times.js";

export const changed = (control) => control.dispatchEvent(new Event("input", { bubbles: true }));

export function showRelevant(form) {
  for (const group of all("[data-when]", form)) {
    const [name, values] = group.dataset.when.split("=");
    group.hidden = group.disabled = !values.split(",").includes(form.elements[name].value);
  }
}

export function addRow(group) {
  const template = group.querySelector("template");
  template.before(template.content.cloneNode(true));
  return template.previousElementSibling;
}

on("input", "form", showRelevant);

on("click", "[data-add-row]", (button) => addRow(button.closest("[data-rows]")).querySelector("input").focus());

on("click", "[data-remove-row]", (button) => {
  const group = button.closest("[data-rows]");
  button.closest(".row").remove();
  group.querySelector("[data-add-row]").focus();
  changed(group);
});

on("click", "[data-fills] button", (button) => {
  const control = button.form.elements[button.parentElement.dataset.fills];
  control.value = button.value;
  changed(control);
});

// A file is opened in the editor, where its errors have their lines and can be mended.
on("change", "[data-loads] input", async (picker) => {
  const control = picker.form.elements[picker.closest("[data-loads]").dataset.loads];
  control.value = await picker.files[0].text();
  picker.value = "";
  changed(control);
});

// The kinds of timing that need a start are offered nine tomorrow. The others take the offer back.
const offeredStart = `${new Date(Date.now() + 24 * 3600e3).toLocaleDateString("sv")}T09:00`;

addEventListener("input", ({ target: kind }) => {
  if (kind.name !== "scheduleType") return;
  const start = kind.form.elements.startTime;
  if (!["CRON", "INTERVAL"].includes(kind.value)) start.value ||= offeredStart;
  else if (start.value === offeredStart && !start.defaultValue) start.value = "";
}, { capture: true }); // before the draft is kept

for (const control of all("[data-zone]")) {
  control.value ||= viewerZone;
  control.list.append(...["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => element("option", { value })));
}
all("form").forEach(showRelevant);
