// Ticking rows, for a change to many at once.
import { all, on } from "./dom.js";

const boxesOf = (form) => all("[name=ids]", form);

function count(form) {
  const boxes = boxesOf(form);
  const ticked = boxes.filter((box) => box.checked).length;
  const everyPage = form.elements.all;
  if (everyPage && ticked < boxes.length) everyPage.checked = false;
  form.querySelector("[data-selected]").value = everyPage?.checked ? "All selected" : `${ticked} selected`;
  for (const box of all("[data-select-all]", form)) {
    box.checked = ticked > 0 && ticked === boxes.length;
    box.indeterminate = ticked > 0 && ticked < boxes.length;
  }
}

function tickAll(form, checked) {
  for (const box of boxesOf(form)) box.checked = checked;
}

on("click", "[data-to-actions]", (button, event) => {
  event.preventDefault();
  button.form.querySelector(".bulk").focus();
});
on("change", "[data-select-all], [name=all]", (box) => tickAll(box.form, box.checked));
on("change", "[data-selection]", count);
on("refreshed", "main", () => all("[data-selection]").forEach(count));
on("accepted", "[data-selection]", (form) => tickAll(form, false));
