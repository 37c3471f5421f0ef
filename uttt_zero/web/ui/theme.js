// Light or dark: the system's choice, until the reader makes one.

import { onPress } from "./dom.js";
import { keep, recall } from "./storage.js";

export function startTheme() {
  const { style } = document.documentElement;
  style.colorScheme = recall("theme", ({ scheme }) => String(scheme)) ?? "";
  onPress("#theme", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
    keep("theme", { scheme: style.colorScheme });
  });
}
