// Tests by configurations. The search and the filters live in the address, so a view can be shared.
"use strict";

/** Rows are added as they scroll into view, which keeps typing quick however many tests there are. */
const ROWS_AT_ONCE = 48;

const hasStatus = (wanted) => (test, columns) => columns.some((column) => wanted.includes(test.cells[column]));
const SHOW = {
  "": { label: "All tests", keeps: hasStatus(Object.keys(LOOKS)) },
  unexpected: { label: "Unexpected", keeps: hasStatus(Object.keys(LOOKS).filter(isUnexpected)) },
  failing: { label: "Failing", keeps: hasStatus(["F", "T"]) },
  xfail: { label: "XFAIL", keeps: hasStatus(["x"]) },
  xpass: { label: "XPASS", keeps: hasStatus(["P"]) },
  flaky: { label: "Flaky", keeps: (test, columns) => test.flaky.some((column) => columns.includes(column)) },
};
const FACETS = { compiler: "Compiler", api: "API", device: "Device" };

function gridView(parameters) {
  const count = h("span.muted", { role: "status" });
  const frame = h("div.frame", { keydown: moveBetweenRows });

  function update(name, value) {
    if (value) parameters.set(name, value);
    else parameters.delete(name);
    history.replaceState(null, "", `#/grid?${parameters}`);
    draw();
  }

  function draw() {
    const columns = chosenColumns(parameters);
    const rows = chosenRows(parameters, columns);
    count.textContent = `${rows.length.toLocaleString("en")} of ${counted(site.tests.length, "test")}`;
    frame.replaceChildren(rows.length ? gridTable(rows, columns) : h("p.empty", "No test matches."));
  }

  function chooser(name, label, options) {
    const option = ([value, text]) => h("option", { value, selected: value === parameters.get(name) }, text);
    const change = (event) => update(name, event.target.value);
    return h("label", label, h("select", { name, change }, options.map(option)));
  }

  function facet([name, label]) {
    const values = [...new Set(site.configurations.map((each) => each[name]))].filter(Boolean).sort();
    return values.length > 1 && chooser(name, label, [["", "Any"], ...values.map((value) => [value, value])]);
  }

  const search = h("input", {
    type: "search", name: "q", value: parameters.get("q") ?? "",
    placeholder: "Search tests (press /)", "aria-label": "Search tests",
    input: (event) => update("q", event.target.value),
    keydown: (event) => event.key === "ArrowDown" && (event.preventDefault(), frame.querySelector("a")?.focus()),
  });
  const show = chooser("show", "Show", Object.entries(SHOW).map(([value, { label }]) => [value, label]));
  draw();
  return [h("h1.hidden", "All tests"), h("div.filters", search, show, Object.entries(FACETS).map(facet), count),
    frame, legend()];
}

function chosenColumns(parameters) {
  const fits = (each) => Object.keys(FACETS).every((name) => [null, each[name]].includes(parameters.get(name)));
  return site.configurations.flatMap((each, index) => (fits(each) ? index : []));
}

/** Those with unexpected results come first. */
function chosenRows(parameters, columns) {
  const words = (parameters.get("q") ?? "").toLowerCase().replaceAll("\\", "/").split(/\s+/);
  const { keeps } = SHOW[Object.hasOwn(SHOW, parameters.get("show")) ? parameters.get("show") : ""];
  const [unexpected, calm] = [[], []];
  site.tests.forEach((test, index) => {
    if (words.every((word) => test.name.toLowerCase().includes(word)) && keeps(test, columns)) {
      (SHOW.unexpected.keeps(test, columns) ? unexpected : calm).push(index);
    }
  });
  return [...unexpected, ...calm];
}

function gridTable(rows, columns) {
  const group = (column) => ["compiler", "api"].map((facet) => site.configurations[column]?.[facet]).join();
  const starts = new Set(columns.filter((column, place) => group(column) !== group(columns[place - 1])));
  const heading = (column) =>
    h(starts.has(column) ? "th.start" : "th", { scope: "col" }, h("span", configurationName(column)));
  const body = h("tbody");
  const watcher = new IntersectionObserver((entries) => entries.some((each) => each.isIntersecting) && extend());

  function extend() {
    watcher.disconnect();
    const start = body.children.length;
    body.append(...rows.slice(start, start + ROWS_AT_ONCE).map((row) => gridRow(row, columns, starts)));
    if (body.children.length < rows.length) {
      for (const row of [...body.children].slice(-ROWS_AT_ONCE / 4)) watcher.observe(row);
    }
  }

  extend();
  return h("table.grid", h("thead", h("tr", h("th", { scope: "col" }, "Test"), columns.map(heading))), body);
}

/** `starts` are the columns where another compiler or API begins. */
function gridRow(index, columns, starts) {
  const { cells, flaky } = site.tests[index];
  const cell = (column) => gridCell(column, cells[column], flaky.includes(column), starts.has(column));
  return h("tr", h("th", { scope: "row" }, testLink(index)), columns.map(cell));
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
