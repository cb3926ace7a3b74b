// Chooses the view from the address: #/, #/grid?q=... or #/test?name=...
"use strict";

const VIEWS = new Map([["", attentionView], ["grid", gridView], ["test", testView]]);

/** Called by data/overview.js, the last script of the page. */
function receiveOverview(content) {
  site = content;
  document.getElementById("title").textContent = site.title;
  document.getElementById("updated").textContent =
    site.updated && `Latest result ${site.updated.slice(0, 16).replace("T", " ")} UTC`;
  addEventListener("hashchange", showView);
  addEventListener("keydown", searchOnSlash);
  setUpTheme();
  showView();
}

async function showView(event) {
  const address = location.hash;
  const [, name, query] = address.match(/^#?\/?([^?]*)\??(.*)/);
  const view = VIEWS.has(name) ? name : "";
  const content = await VIEWS.get(view)(new URLSearchParams(query));
  if (address !== location.hash) return; // The reader has moved on while the data loaded.

  const main = document.querySelector("main");
  main.replaceChildren(...content.flat().filter(Boolean));
  main.className = `${view || "attention"}-view`;
  document.title = `${main.querySelector("h1").firstChild?.textContent ?? ""} · ${site.title}`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.view === view ? "page" : null;
  if (event) {
    scrollTo(0, 0);
    (main.querySelector("input") ?? main).focus({ preventScroll: true });
  }
}

function searchOnSlash(event) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  const search = document.querySelector("input[type=search]");
  if (search) search.focus();
  else location.hash = "#/grid";
}

/** The system's choice holds until the reader makes one. */
function setUpTheme() {
  const button = document.getElementById("theme");
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () => ((root.dataset.theme ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
  const label = () => { button.textContent = `Use ${other()} theme`; };
  button.addEventListener("click", () => {
    root.dataset.theme = other();
    label();
  });
  system.addEventListener("change", label);
  label();
}
