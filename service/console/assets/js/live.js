// Brings the parts of a page that are marked data-updates up to date, keeping focus, scrolling and ticked boxes.
import { all, element } from "./dom.js";
import { signInLink } from "./errors.js";
import { toast } from "./notices.js";
import { showTimes } from "./times.js";

const main = document.querySelector("main");

function copyAttributes(from, to) {
  for (const name of to.getAttributeNames()) if (!from.hasAttribute(name) && !["open", "aria-busy"].includes(name)) to.removeAttribute(name);
  for (const { name, value } of from.attributes) if (to.getAttribute(name) !== value) to.setAttribute(name, value);
}

const isSame = (a, b) => a.nodeName === b.nodeName && a.id === b.id;

function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.data = fresh.data;
    return;
  }
  copyAttributes(fresh, shown);
  const wanted = [...fresh.childNodes];
  const spare = [...shown.childNodes];
  const kept = wanted.map((child) => {
    const at = spare.findIndex((old) => isSame(old, child));
    if (at < 0) return child;
    const [old] = spare.splice(at, 1);
    morph(old, child);
    return old;
  });
  spare.forEach((old) => old.remove());
  // An element that is moved loses the focus, so it is the others that make way.
  let next = shown.firstChild;
  for (const child of kept) {
    if (child.parentNode === shown && child.contains(document.activeElement)) next = child;
    if (child === next) next = next.nextSibling;
    else shown.insertBefore(child, next);
  }
}

let newest = 0;

export async function refresh() {
  const turn = ++newest;
  const response = await fetch(location.href).catch(() => null);
  const html = await response?.text().catch(() => null);
  if (response?.status === 404) delete main.dataset.live;
  if (turn !== newest || !html || !response.ok) return;
  if (response.redirected) {
    delete main.dataset.live;
    return toast(element("span", {}, "Your sign-in has ended. ", signInLink()), "bad");
  }
  const page = new DOMParser().parseFromString(html, "text/html");
  if (page.body.dataset.account !== document.body.dataset.account) return location.reload();
  showTimes(page);
  for (const part of all("[data-updates]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !part.parentElement?.closest("[data-updates]")) morph(part, fresh);
  }
  main.toggleAttribute("data-live", "live" in page.querySelector("main").dataset);
  main.dispatchEvent(new Event("refreshed", { bubbles: true }));
}

let polling;

// quiet resolves once no poll is under way. None starts while a form is being sent, which may delete what the page shows.
export const quiet = () => polling;

// It looks soon at first, as most runs are over in a moment.
async function poll(delay) {
  const undisturbed = getSelection().isCollapsed && !main.querySelector("form[aria-busy]");
  if ("live" in main.dataset && !document.hidden && undisturbed) await (polling = refresh());
  setTimeout(poll, delay, Math.min(delay * 1.5, 4000));
}

setTimeout(poll, 300, 400);
