// Light or dark follows the system until the viewer chooses otherwise.
import { on } from "./dom.js";

const root = document.documentElement;
const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

root.dataset.theme = localStorage.getItem("theme") ?? "";

on("click", "#theme", () => {
  const chosen = (root.dataset.theme || systemTheme()) === "dark" ? "light" : "dark";
  root.dataset.theme = chosen === systemTheme() ? "" : chosen;
  localStorage.setItem("theme", root.dataset.theme);
});
