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

for (const control of all("[data-zone]")) {
  control.value ||= viewerZone;
  control.list.append(...["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => element("option", { value })));
}
all("form").forEach(showRelevant);
