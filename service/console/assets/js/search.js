// Searches as one types. The slash key goes to the box.
import { latest, on } from "./dom.js";
import { refresh } from "./live.js";

const box = document.querySelector("[data-search] input");

const search = latest(150, () => {
  const url = new URL(location);
  url.searchParams.delete("cursor");
  if (box.value) url.searchParams.set(box.name, box.value);
  else url.searchParams.delete(box.name);
  history.replaceState(null, "", url);
  refresh();
});

on("input", "[data-search]", search);

on("submit", "[data-search]", (_, event) => {
  event.preventDefault();
  search();
});

on("keydown", "body", (_, event) => {
  if (box && event.key === "/" && !event.target.matches("input:not([type=checkbox]), textarea, select")) {
    event.preventDefault();
    box.select();
  }
});
