// The reader's theme. This runs before the page is drawn, so that the other theme never flashes.
"use strict";

/** Reads a value from "localStorage" or "sessionStorage". A browser may refuse both, and then nothing is kept. */
function recall(storage, key) {
  try {
    return JSON.parse(window[storage].getItem(`shadertrial ${key}`));
  } catch {
    return null;
  }
}

function remember(storage, key, value) {
  try {
    window[storage].setItem(`shadertrial ${key}`, JSON.stringify(value));
  } catch {
    // See `recall`.
  }
}

/** The system's choice holds until the reader makes one. */
function setUpTheme() {
  const button = document.getElementById("theme");
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () => ((dataset.theme || (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
  const label = () => { button.textContent = `Use ${other()} theme`; };
  button.addEventListener("click", () => {
    dataset.theme = other();
    remember("localStorage", "theme", dataset.theme);
    label();
  });
  system.addEventListener("change", label);
  label();
}

document.documentElement.dataset.theme = recall("localStorage", "theme") ?? "";
addEventListener("DOMContentLoaded", setUpTheme);
