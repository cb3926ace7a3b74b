// The reader's place in a view: opened lists, scrolling and focus. Back, Forward and a reload all return to it.
"use strict";

/** The view on show: the id of its entry in the browser's history, the lists opened in it, and its last focus. */
let place = null;

/** An element is named by its position at each level below <main>, which holds when the view is built again. */
function pathTo(element) {
  const parent = element.parentElement;
  return element.matches("main") ? [] : [...pathTo(parent), [...parent.children].indexOf(element)];
}

const elementAt = (path) => path.reduce((parent, index) => parent?.children[index], document.querySelector("main"));

function watchPlace() {
  const main = document.querySelector("main");
  history.scrollRestoration = "manual";
  main.addEventListener("focusin", ({ target }) => place && (place.focus = target));
  main.addEventListener("click", ({ target }) => {
    if (target.matches("[data-reveals]")) place?.revealed.push(pathTo(target));
  }, { capture: true });
  addEventListener("pagehide", savePlace);
}

function savePlace() {
  if (!place) return;
  const all = (selector) => [...document.querySelectorAll(`main ${selector}`)];
  remember("sessionStorage", place.id, {
    build: site.build,
    revealed: place.revealed,
    folds: all("details").map((each) => each.open),
    rows: all(".grid tbody tr").length,
    frames: all(".frame").map((each) => [each.scrollLeft, each.scrollTop]),
    scroll: scrollY,
    focus: place.focus?.isConnected ? pathTo(place.focus) : [],
  });
}

/** Saves the place in the view on show, and returns the one that was saved for the new address, if any. */
function changePlace() {
  savePlace();
  place = null;
  if (!history.state?.id) history.replaceState({ id: `place ${Math.random()}` }, "");
  const saved = recall("sessionStorage", history.state.id);
  return saved?.build === site.build ? saved : null;
}

/** Called once the view is built. */
function enterPlace(saved) {
  place = { id: history.state.id, revealed: [], focus: null };
  if (!saved) return scrollTo(0, 0);
  for (const path of saved.revealed) elementAt(path)?.click();
  document.querySelectorAll("main details").forEach((each, index) => { each.open = saved.folds[index]; });
  elementAt(saved.focus)?.focus({ preventScroll: true });
  document.querySelectorAll("main .frame").forEach((each, index) => each.scrollTo(...(saved.frames[index] ?? [0, 0])));
  scrollTo(0, saved.scroll);
}
