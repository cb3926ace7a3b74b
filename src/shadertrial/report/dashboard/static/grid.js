// Tests by configurations. The search and the filters live in the address, so a view can be shared.
"use strict";

/** Rows are added as they scroll into view, which keeps typing quick however many tests there are. */
const ROWS_AT_ONCE = 48;

const hasStatus = (wanted) => (test, columns) => columns.some((column) => wanted.includes(test.cells[column]));
const isAmong = (key) => (test, columns) => test[key].some((column) => columns.includes(column));
const isStale = (test, columns) => columns.some((column) => test.cells[column] === "P" && !test.flaky.includes(column));
const SHOW = {
  "": { label: "All tests", keeps: hasStatus(Object.keys(LOOKS)) },
  new: { label: "Newly failing", keeps: isAmong("new") },
  failing: { label: "Failing", keeps: hasStatus(["F", "T", "U"]) },
  unexpected: { label: "Unexpected", keeps: hasStatus(Object.keys(LOOKS).filter(isUnexpected)) },
  changed: { label: "Changed kind", keeps: isAmong("changed") },
  xfail: { label: "XFAIL", keeps: hasStatus(["x"]) },
  xpass: { label: "XPASS", keeps: hasStatus(["P"]) },
  stale: { label: "Stale XFAILs", keeps: isStale },
  flaky: { label: "Flaky", keeps: isAmong("flaky") },
};
const FACETS = { compiler: "Compiler", api: "API", device: "Device" };

const facetValues = (name) => [...new Set(site.configurations.flatMap((each) => each[name]))]
  .sort((a, b) => a.localeCompare(b, "en"));

/** Spells each filter as the site does, and removes those that it does not know. Returns a sentence for each of those. */
function settleFilters(parameters) {
  const complaints = [];
  for (const [name, value] of [...parameters].filter(([each]) => each !== "q")) {
    const known = name === "show" ? Object.keys(SHOW).filter(Boolean) : Object.hasOwn(FACETS, name) && facetValues(name);
    const match = known && known.find((each) => each.toLowerCase() === value.trim().toLowerCase());
    if (match) parameters.set(name, match);
    else parameters.delete(name);
    if (match || !value) continue;
    const choices = known ? `Its values are ${known.join(", ")}.` : "The filters are q, show, compiler, api and device.";
    complaints.push(`The filter “${name}=${value}” is unknown, so it is ignored. ${choices}`);
  }
  return complaints;
}

function gridView(parameters, saved) {
  const count = h("span.muted", { role: "status" });
  const frame = h("div.frame", { keydown: moveBetweenRows });
  const complaints = h("div", settleFilters(parameters).map((each) => notice(each)));

  function update(name, value) {
    if (value) parameters.set(name, value);
    else parameters.delete(name);
    history.replaceState(history.state, "", `#/grid?${parameters}`);
    complaints.replaceChildren();
    draw();
  }

  function draw(rowsAtFirst) {
    const columns = chosenColumns(parameters);
    const rows = chosenRows(parameters, columns);
    const total = counted(site.tests.length, "test");
    count.textContent = columns.length ? `${rows.length.toLocaleString("en")} of ${total}` : "";
    const why = columns.length ? "No test matches the search and the filters." : "No configuration fits all of these filters.";
    frame.replaceChildren(rows.length
      ? gridTable(rows, columns, rowsAtFirst)
      : h("p.empty", why, " ", h("a", { href: "#/grid" }, `Show all ${total}`)));
  }

  function chooser(name, label, options) {
    const option = ([value, text]) => h("option", { value, selected: value === parameters.get(name) }, text);
    const change = (event) => update(name, event.target.value);
    return h("label", label, h("select", { name, change }, options.map(option)));
  }

  function facet([name, label]) {
    const values = facetValues(name);
    return values.length > 1 && chooser(name, label, [["", "Any"], ...values.map((value) => [value, value])]);
  }

  const search = h("input", {
    type: "search", name: "q", value: parameters.get("q") ?? "",
    placeholder: "Test or cause (press /)", "aria-label": "Search tests and causes",
    input: (event) => update("q", event.target.value),
    keydown: (event) => event.key === "ArrowDown" && (event.preventDefault(), frame.querySelector("a")?.focus()),
  });
  const show = chooser("show", "Show", Object.entries(SHOW).map(([value, { label }]) => [value, label]));
  draw(saved?.rows);
  return [h("h1.hidden", "All tests"), h("div.filters", search, show, Object.entries(FACETS).map(facet), count),
    complaints, frame, legend()];
}

function chosenColumns(parameters) {
  const fits = (each) => Object.keys(FACETS).every((name) => !parameters.has(name) || each[name].includes(parameters.get(name)));
  return everyColumn().filter((column) => fits(site.configurations[column]));
}

/**
 * The tests to show, each with the cause that the search found it by, unless its name was enough.
 * Those found by name come first, and among them new failures and then other unexpected results.
 */
function chosenRows(parameters, columns) {
  const folded = (text) => text.toLowerCase().replaceAll("\\", "/");
  const words = folded(parameters.get("q") ?? "").split(/\s+/);
  const phrases = site.phrases.map(folded);
  const { keeps } = SHOW[parameters.get("show") ?? ""];
  const rows = site.tests.flatMap((test, index) => {
    if (!keeps(test, columns)) return [];
    const name = folded(test.name);
    const missing = words.filter((word) => !name.includes(word));
    const explains = ([phrase, on]) => missing.every((word) => phrases[phrase].includes(word))
      && keeps(test, on.filter((column) => columns.includes(column)));
    const cause = missing.length > 0 && test.causes.find(explains);
    if (missing.length > 0 && !cause) return [];
    const rank = (cause ? 0 : 4) + 2 * SHOW.new.keeps(test, columns) + SHOW.unexpected.keeps(test, columns);
    return { index, rank, cause: cause && site.phrases[cause[0]] };
  });
  return rows.sort((a, b) => b.rank - a.rank);
}

function gridTable(rows, columns, rowsAtFirst) {
  const group = (column) => ["compiler", "api"].map((facet) => site.configurations[column]?.[facet]).join();
  const starts = new Set(columns.filter((column, place) => group(column) !== group(columns[place - 1])));
  const heading = (column) =>
    h(starts.has(column) ? "th.start" : "th", { scope: "col" }, h("span", configurationName(column)));
  const body = h("tbody");
  const watcher = new IntersectionObserver((entries) => entries.some((each) => each.isIntersecting) && extend());

  function extend(count) {
    watcher.disconnect();
    const start = body.children.length;
    body.append(...rows.slice(start, start + (count || ROWS_AT_ONCE)).map((row) => gridRow(row, columns, starts)));
    if (body.children.length < rows.length) {
      for (const row of [...body.children].slice(-ROWS_AT_ONCE / 4)) watcher.observe(row);
    }
  }

  extend(rowsAtFirst);
  return h("table.grid", h("thead", h("tr", h("th", { scope: "col" }, "Test"), columns.map(heading))), body);
}

/** `starts` are the columns where another compiler or API begins. */
function gridRow({ index, cause }, columns, starts) {
  const { cells, flaky } = site.tests[index];
  const cell = (column) => gridCell(column, cells[column], flaky.includes(column), starts.has(column));
  const tag = SHOW.new.keeps(site.tests[index], columns) && [" ", newTag()];
  const name = h("th", { scope: "row" }, testLink(index), tag, cause && h("div.muted.cause", prose(cause)));
  return h("tr", name, columns.map(cell));
}

/** Most cells of a column are alike, and copying one is much quicker than building it. */
const builtCells = new Map();

function gridCell(column, letter, flaky, start) {
  const key = `${column}${letter}${flaky}${start}`;
  if (!builtCells.has(key)) {
    const status = `${site.statuses[letter] ?? "no result"}${flaky ? ", flaky" : ""}`;
    const attributes = { title: `${configurationName(column)}: ${status}`, "aria-label": status };
    const mark = LOOKS[letter] && h(`span.mark.${LOOKS[letter].style}${flaky ? ".flaky" : ""}`, LOOKS[letter].symbol);
    builtCells.set(key, h(start ? "td.start" : "td", attributes, mark));
  }
  return builtCells.get(key).cloneNode(true);
}

function moveBetweenRows(event) {
  const row = event.target.closest("tbody tr");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (next) {
    event.preventDefault();
    next.querySelector("a").focus();
  }
}

function legend() {
  const used = Object.keys(LOOKS).filter((letter) => site.tests.some((test) => test.cells.includes(letter)));
  return h("p.legend", used.map(badge), h("span.badge", h("span.mark.flaky"), "flaky"), h("span", "blank: no result"));
}
