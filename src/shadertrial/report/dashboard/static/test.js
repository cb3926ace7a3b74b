// One test: its faults with their evidence, and its history on each configuration.
"use strict";

/** The data files that have been loaded, by address. */
const loaded = new Map();

/** Called by each data file. */
function receivePages(content) {
  loaded.set(document.currentScript.getAttribute("src"), content);
}

async function loadPages(src) {
  if (!loaded.has(src)) {
    await new Promise((done) => document.head.append(h("script", { src, load: done, error: done })));
  }
  return loaded.get(src);
}

async function testView(parameters) {
  const name = parameters.get("name") ?? "";
  const index = site.tests.findIndex((test) => test.name === name);
  const heading = h("h1.path", name);
  if (index < 0) {
    const search = h("a", { href: `#/grid?${new URLSearchParams({ q: name })}` }, "Search for it");
    return [heading, notice("No test with results has this name. ", search)];
  }
  const file = await loadPages(site.files[Math.floor(index / site.testsPerFile)]);
  if (!file) {
    return [heading, notice("This test's results did not load. The site may have been rebuilt: reload the page.")];
  }

  const { faults, stale, histories } = file.pages[index % site.testsPerFile];
  const { cells } = site.tests[index];
  const tally = Object.keys(LOOKS).filter((letter) => cells.includes(letter))
    .map((letter) => h("span.badge", badge(letter), `on ${cells.split(letter).length - 1}`));
  return [heading, h("p.legend", tally), stale && staleCard(stale, site.tests[index]), faults.map(faultCard),
    historySection(histories, cells, file)];
}

function staleCard({ advice, command }, test) {
  return h("article.card.stale",
    h("h2", "Stale XFAIL", h("small", "expected to fail, and passing")),
    facts({
      "On": configurationList(everyColumn().filter((column) => isStale(test, [column])), 6),
      "Next": [advice, " ", prose(WHERE_TO_RUN)],
    }),
    fold("Command", command, true));
}

const points = (texts) => texts.length > 0 && h("ul", texts.map((text) => h("li", prose(text))));

function faultCard(fault) {
  const tracker = fault.tracker.url ? h("a", { href: fault.tracker.url }, fault.tracker.name) : fault.tracker.name;
  return h(fault.unexpected ? "article.card.unexpected" : "article.card",
    h("h2", fault.title, h("small", fault.unexpected ? "unexpected" : "under an XFAIL")),
    facts({
      "Condition": fault.condition && h("code", fault.condition),
      "Not settled": points(fault.doubts),
      "On": configurationList(fault.on, 6),
      "No log from": fault.samples.length > 0 && fault.unlogged.length > 0 && configurationList(fault.unlogged, 6),
      "File in": tracker,
    }),
    fault.verdicts.map((verdict) => verdictBlock(verdict, fault.verdicts.length > 1)),
    some("ul.cards", fault.samples, 4, (sample) => sampleBlock(sample, sample.on.length < fault.on.length)),
    fault.xfail && fold("XFAIL line", fault.xfail, true),
    fold("Bug report", fault.report, false));
}

function verdictBlock(verdict, oneOfSeveral) {
  return h("div.judgement", verdictLine(verdict), facts({
    "On": oneOfSeveral && verdict.on.join(", "),
    "Evidence": points(verdict.evidence),
    "Beside it": points(verdict.beside),
    "Next": verdict.next && prose(verdict.next),
  }));
}

/** What some of a fault's configurations gave. They are named unless they are all of them. */
function sampleBlock({ title, on, log, mismatches }, isPartial) {
  return [
    isPartial && h("div.sample", h("h3", title), facts({ "From": configurationList(on, 6) })),
    some("ul.cards", mismatches, isPartial ? 2 : 4, mismatchFigure),
    log && fold(`Log from ${configurationName(on[0])}`, log, !mismatches.length),
  ];
}

function elementTable([headings, ...elements], differing) {
  const body = h("tbody");
  const across = (content) => h("tr.more", h("td", { colspan: headings.length }, content));
  fillList(body, elements, 8, (row) => h("tr", row.map((text) => h("td", text))), across);
  const unlisted = differing - elements.length;
  return h("table.elements",
    h("thead", h("tr", headings.map((text) => h("th", { scope: "col" }, text)))), body,
    unlisted > 0 && h("tfoot", across(`Only the first ${elements.length} of the ${differing.toLocaleString("en")} are listed.`)));
}

function mismatchFigure({ caption, rows, differing, images = {} }) {
  const table = rows.length > 0 && elementTable(rows, differing);
  const picture = ([label, src]) =>
    h("figure", h("a", { href: src }, h("img", { src, alt: `${label} image` })), h("figcaption", label));
  return h("figure.mismatch", h("figcaption", caption), table, h("div.images", Object.entries(images).map(picture)));
}

/** Text that can be folded away, and copied whether it shows or not. */
function fold(title, text, open) {
  const block = h("pre", { tabindex: 0 }, text);
  const details = h("details", { open }, h("summary", title), block);
  async function copy({ target }) {
    try {
      await navigator.clipboard.writeText(text);
      target.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from a page that is served without TLS.
      details.open = true;
      getSelection().selectAllChildren(block);
      target.textContent = "Selected";
    }
  }
  const reset = ({ target }) => { target.textContent = "Copy"; };
  const button = h("button", { type: "button", title: `Copy: ${title}`, click: copy, blur: reset }, "Copy");
  return h("div.fold", details, button);
}

function historySection(histories, cells, file) {
  const urgency = (each) => 4 * isUnexpected(cells[each.on]) + 2 * (each.spans.length > 1) + (cells[each.on] === "x");
  const longest = Math.max(...histories.map((each) => each.spans.reduce((sum, [, count]) => sum + count, 0)));
  const headings = ["Configuration", "Status", `Last ${counted(longest, "run")}`, "Latest run", "Changes"];
  const note = ([words, run]) => h("div.note", words, run !== null && [" ", runLink(file.runs[run])]);
  const row = (each) => h("tr",
    h("th", { scope: "row" }, configurationName(each.on)),
    h("td", badge(cells[each.on])),
    h("td", strip(each.spans, file.runs, Math.max(longest, 10))),
    h("td.run", runLink(file.runs[each.run])),
    h("td", each.trend && h("strong", each.trend), each.notes.map(note)));
  return h("section", h("h2", "History"), h("div.frame", h("table.history",
    h("thead", h("tr", headings.map((text) => h("th", { scope: "col" }, text)))),
    h("tbody", histories.toSorted((a, b) => urgency(b) - urgency(a)).map(row)))));
}

/** A bar for each stretch of like results, oldest first. Height and pattern tell the statuses apart. */
function strip(spans, runs, room) {
  const bars = spans.map(([letter, count, first, signature]) => {
    const [id, started] = runs[first];
    const title = `${site.statuses[letter]}, ${counted(count, "run")} from ${id} ${started} ${signature}`.trim();
    const bar = h(`span.${LOOKS[letter].style}`, { title });
    bar.style.width = `${(100 * count) / room}%`;
    return bar;
  });
  return h("div.strip", { role: "img", "aria-label": bars.map((bar) => bar.title).join("; then ") }, bars);
}
