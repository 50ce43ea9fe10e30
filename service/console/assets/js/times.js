// Rewrites the server's UTC times in the viewer's zone.
import { all } from "./dom.js";

const format = (options) => new Intl.DateTimeFormat("en-GB", options).format;
const clock = { hour: "2-digit", minute: "2-digit" };
const day = { day: "numeric", month: "short" };
const formats = {
  clock: format(clock),
  day: format(day),
  thisYear: format({ ...day, ...clock, second: "2-digit", weekday: "short" }),
  anyYear: format({ ...day, ...clock, second: "2-digit", year: "numeric" }),
};

const hour = 3600e3;
const units = [["years", 730 * 24 * hour, 365.25 * 24 * hour], ["days", 48 * hour, 24 * hour], ["h", 1.5 * hour, hour], ["min", 60e3, 60e3], ["s", 1e3, 1e3]];

function relative(time) {
  const distance = Math.abs(time - Date.now());
  const [name, , size] = units.find(([, from]) => distance >= from) ?? [];
  if (!name) return "now";
  const amount = `${Math.round(distance / size)} ${name}`;
  return time > Date.now() ? `in ${amount}` : `${amount} ago`;
}

const styles = {
  relative,
  clock: formats.clock,
  full: (time) => (time.getFullYear() === new Date().getFullYear() ? formats.thisYear : formats.anyYear)(time),
  otherDay: (time) => (time.toDateString() === new Date().toDateString() ? "" : formats.day(time)),
  axis: (time) => (Math.abs(time - Date.now()) <= 24 * hour ? formats.clock : formats.day)(time),
};

export const viewerZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export function showTimes(root, selector = "[data-style]") {
  for (const shown of all(selector, root)) {
    const time = new Date(shown.dateTime ?? shown.dataset.time);
    const text = styles[shown.dataset.style](time);
    if (shown.textContent !== text) shown.textContent = text;
    if (shown.dataset.style === "relative") shown.title ||= styles.full(time);
  }
}

showTimes(document);
setInterval(showTimes, 1000, document, "[data-style=relative]");
for (const name of all("[data-viewer-zone]")) name.textContent = viewerZone.replaceAll("_", " ");
