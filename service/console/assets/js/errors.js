// Puts each of the server's complaints beside the field that it is about.
import { all, element } from "./dom.js";

export function clearErrors(root) {
  for (const message of all(".error", root)) message.remove();
  for (const control of all("[aria-invalid]", root)) control.ariaInvalid = null;
}

// placeOf finds the place of a field or of the whole that it is part of, as webhooks is of webhooks[0].url.
function placeOf(root, field) {
  const places = all("[data-field]", root).filter((place) => !place.closest("[hidden]"));
  const named = (name) => places.find((place) => place.dataset.field.split(" ").includes(name));
  return named(field) ?? named(field.split(/[.[]/)[0]);
}

// valueOfRow finds the value that a field such as parameters.region stands for.
function valueOfRow(place, field) {
  const name = all("[name$='[].name']", place).find(({ value }) => `${place.dataset.field}.${value.trim()}`.toLowerCase() === field.toLowerCase());
  return name?.closest(".row").querySelector("[name$='[].value']");
}

// showErrors returns the controls that it blamed, and the complaints that have no place.
export function showErrors(root, fields = []) {
  clearErrors(root);
  const blamed = [];
  const unplaced = [];
  for (const { field, message } of fields) {
    const place = placeOf(root, field);
    if (!place) {
      unplaced.push(`${field}: ${message}.`);
      continue;
    }
    const whole = place.dataset.field.split(" ").includes(field);
    const text = whole ? message[0].toUpperCase() + message.slice(1) : `${field.replace(`${place.dataset.field}.`, "")}: ${message}`;
    const shown = element("p", { className: "error", id: `error-${field}-${blamed.length}` }, text);
    const hint = place.querySelector(":scope > .hint");
    if (hint) hint.before(shown);
    else place.append(shown);
    place.closest("details")?.setAttribute("open", "");
    const control = valueOfRow(place, field) ?? place.querySelector("input:not([type=hidden]), select, textarea, button");
    control.ariaInvalid = "true";
    control.setAttribute("aria-errormessage", shown.id);
    blamed.push(control);
  }
  return { blamed, unplaced };
}

export function signInLink() {
  return element("a", { href: `/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}` }, "Sign in again");
}

// explain shows what is wrong beside the fields, moves to the first, and returns what is left to say.
export function explain(form, outcome) {
  const { blamed, unplaced } = showErrors(form, outcome.fields);
  blamed.sort((a, b) => (a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1))[0]?.focus();
  if (blamed.length) return [[new Set(blamed).size === 1 ? "Check the marked field." : "Check the marked fields.", ...unplaced].join(" ")];
  if (outcome.status === 401) return [outcome.problem, " ", signInLink()];
  if (outcome.revision && outcome.location) return [outcome.problem, " ", element("a", { href: outcome.location, target: "_blank" }, "See what changed")];
  return [outcome.problem];
}
