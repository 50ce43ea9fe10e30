// A code editor is a textarea with clear text, over a copy that the server colours.
import { all, latest, on } from "./dom.js";
import { fragment, send } from "./server.js";

// mirror makes the same edit in the copy, which keeps its colours until new ones come.
function mirror(copy, text) {
  const shown = copy.textContent;
  let start = 0;
  let kept = 0;
  while (start < text.length && text[start] === shown[start]) start++;
  while (kept < Math.min(text.length, shown.length) - start && text.at(-1 - kept) === shown.at(-1 - kept)) kept++;
  let inserted = text.slice(start, text.length - kept);
  let excess = shown.length - kept - start;
  const nodes = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT);
  while ((inserted || excess) && nodes.nextNode()) {
    const node = nodes.currentNode;
    if (start > node.length) {
      start -= node.length;
      continue;
    }
    const removed = Math.min(excess, node.length - start);
    node.replaceData(start, removed, inserted);
    [start, inserted, excess] = [0, "", excess - removed];
  }
  copy.append(inserted);
}

function keepIndent(event) {
  if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
  const before = event.target.value.slice(0, event.target.selectionStart);
  const [indent] = before.slice(before.lastIndexOf("\n") + 1).match(/^[ \t]*/);
  // Unlike setting the value, this can be undone.
  if (indent && document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
}

for (const editor of all(".editor")) {
  const input = editor.querySelector("textarea");
  const copy = editor.querySelector("pre");
  const text = () => `${input.value}\n`; // so that an empty last line has a height
  const colour = latest(150, async (signal) => {
    const { html } = await send("/editor/highlight", Object.entries({ language: editor.dataset.language, text: text() }), signal);
    if (html && !signal.aborted) copy.replaceChildren(fragment(html));
  });
  const update = () => {
    mirror(copy, text());
    colour();
  };
  input.addEventListener("input", update);
  input.addEventListener("keydown", keepIndent);
  update();
}

// A long listing opens at its error.
function showFault() {
  for (const line of all(".at-fault:not(.answer *)")) line.parentElement.scrollTop ||= line.offsetTop - 60;
}

showFault();
on("refreshed", "main", showFault);
