// Chooses the view from the address: #/, #/grid?q=... or #/test?name=...
"use strict";

const VIEWS = new Map([["", attentionView], ["grid", gridView], ["test", testView]]);
const DAY = 24 * 60 * 60 * 1000;

/** How many views have been asked for. */
let visits = 0;

/** Called by data/overview.js, the last script of the page. Until then, index.html says that there are no results. */
function receiveOverview(content) {
  site = content;
  document.getElementById("title").textContent = site.title;
  showAge();
  addEventListener("hashchange", showView);
  addEventListener("keydown", searchOnSlash);
  watchPlace();
  showView();
}

addEventListener("DOMContentLoaded", () => site || document.getElementById("unloaded").classList.remove("late"));

/** A site that is no longer rebuilt must not pass for a quiet night. */
function showAge() {
  const days = Math.floor((Date.now() - Date.parse(site.updated)) / DAY);
  document.getElementById("updated").append(
    site.updated && `Latest result ${moment(site.updated)}`, days >= 2 ? h("strong.old", ` ${days} days old`) : "");
}

async function showView(event) {
  const visit = ++visits;
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/);
  const view = VIEWS.has(name) ? name : "";
  const saved = changePlace();
  let content;
  try {
    content = await VIEWS.get(view)(new URLSearchParams(query), saved);
  } catch (error) {
    content = [h("h1", "This page could not be shown"), notice(`${error.message} Reload the page.`)];
  }
  if (visit !== visits) return; // The reader has moved on while the data loaded.

  const main = document.querySelector("main");
  main.replaceChildren(...content.flat().filter(Boolean));
  main.className = `${view || "attention"}-view`;
  document.title = `${main.querySelector("h1").firstChild?.textContent ?? ""} · ${site.title}`;
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.dataset.view === view && "page");
  }
  enterPlace(saved);
  if (event && !saved) (main.querySelector("input") ?? main).focus({ preventScroll: true });
}

function searchOnSlash(event) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  const search = document.querySelector("input[type=search]");
  if (search) search.focus();
  else location.hash = "#/grid";
}
