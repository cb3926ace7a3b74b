// The first page: what broke last night, then what else somebody should look at.
"use strict";

/** Each tile counts with one of the grid's filters, and links to it. */
const TILES = { new: "fail", failing: "fail", changed: "xfail", stale: "xpass", flaky: "flaky" };

function attentionView() {
  const sections = [
    { title: "New failures", items: site.causes.filter((cause) => cause.newTests.length), most: 20,
      about: `By cause, largest first${site.newSince && `, since ${moment(site.newSince)}`}.` },
    { title: "Unresolved", items: site.unresolved, about: "These did not get as far as a result." },
    { title: site.hasPast ? "Older failures" : "Failures", items: site.causes.filter((cause) => !cause.newTests.length),
      most: 6, about: "By cause, newest first." },
    { title: "Changed kind", items: site.changed, about: "Still failing, but in another way. An XFAIL hides that." },
    { title: "Stale XFAILs", items: site.stale, about: `Expected to fail, and passing. ${WHERE_TO_RUN}` },
    { title: "Flaky", items: site.flaky, about: "Passing and failing by turns." },
  ].filter((section) => section.items.length);
  const fixed = site.fixed.length > 0 && { title: "Fixed", items: site.fixed, about: "Newly passing." };

  const size = `${counted(site.tests.length, "test")} on ${counted(site.configurations.length, "configuration")}`;
  const idle = everyColumn().filter((column) => site.tests.every((test) => "- ".includes(test.cells[column])));
  const skipped = idle.filter((column) => site.tests.some((test) => test.cells[column] === "-"));
  const gaps = [
    skipped.length > 0 && gap("Every test was skipped", "These configurations have only UNSUPPORTED results.",
      configurationList(skipped)),
    site.problems.length > 0 && gap("The latest run is incomplete", "Tests that it lacks show their earlier results.",
      some("ul", site.problems, 10, (problem) => problem)),
    site.silent.length > 0 && gap("No recent results", "These configurations show their last run.",
      some("ul.inline", site.silent, 2, ({ on, run }) => [configurationName(on), ": ", runLink(run)])),
  ].filter(Boolean);
  return [
    h("h1", idle.length < site.configurations.length ? headline(gaps.length > 0, sections.length > 0) : "No test ran",
      h("small", size)),
    h("div.tiles", Object.entries(TILES).map(tile)),
    gaps,
    [...sections, fixed].filter(Boolean).map(attentionSection),
  ];
}

const testsThat = (show) => site.tests.filter((test) => SHOW[show].keeps(test, everyColumn()));

function headline(hasGaps, hasSections) {
  const [fresh, failing] = [testsThat("new").length, testsThat("failing").length];
  if (fresh) return `${counted(fresh, "test")} newly failing`;
  if (failing) return `${counted(failing, "test")} failing${site.hasPast && !hasGaps ? ", and no new failures" : ""}`;
  return hasGaps || hasSections ? "Needs attention" : "Everything is as expected";
}

const gap = (title, about, list) => h("article.card.gap", h("h2", title, h("small", about)), list);

function tile([show, tone]) {
  const { label, keeps } = SHOW[show];
  const tests = testsThat(show);
  const columns = everyColumn().filter((column) => tests.some((test) => keeps(test, [column])));
  return h(`a.tile.tone-${tests.length ? tone : "none"}`, { href: `#/grid?show=${show}` },
    h("strong", tests.length.toLocaleString("en")), h("span", label),
    h("span.muted", tests.length ? counted(columns.length, "configuration") : "none"));
}

/** A section with `most` holds causes, and the others a line for each test. */
function attentionSection({ title, about, items, most }) {
  return h("section",
    h("h2", title, h("small", prose(about))),
    most ? some("ul.cards", items, most, causeCard) : some("ul.rows", items, 10, noteRow));
}

function causeCard(cause) {
  const { tests, newTests, on, oldOn, verdict, conditions, signatures } = cause;
  const spread = newTests.length > 0 && !cause.allNew;
  const list = (all, fresh, name) => some("ul.inline", [...new Set([...fresh, ...all])], 3,
    (each) => [name(each), spread && fresh.includes(each) && [" ", newTag()]]);
  return h(newTests.length ? "article.card.unexpected" : "article.card",
    h("h3", cause.title, h("small", age(cause))),
    verdictLine(verdict),
    facts({
      [counted(tests.length, "test")]: list(tests, newTests, testLink),
      "On": list(on, on.filter((column) => !oldOn.includes(column)), configurationName),
      "XFAIL on": cause.expectedOn.length > 0 && configurationList(cause.expectedOn),
      "Condition": conditions.length > 0 && some("ul.inline", conditions, 3, (each) => h("code", each)),
      "Symptoms": signatures.length > 1 && some("ul", signatures, 2, (each) => each),
      [spread ? "Spread" : "Began"]: site.hasPast && onsetLine(cause.onset, on.length > 1),
      "Next": newTests.length > 0 && verdict.next && prose(verdict.next),
    }));
}

function age({ since, grew, newTests, allNew }) {
  if (allNew) return [newTag(), " ", since];
  const began = since && `since ${since}`;
  if (newTests.length) return [newTag("spread"), " ", began];
  return grew > since ? `${began}, spread ${grew}` : began;
}

function onsetLine({ on, run, was, before, changes }, oneOfSeveral) {
  return [
    h("div", "in ", runLink(run), before ? [`, after ${was} in `, runLink(before)] : ", its first result",
      oneOfSeveral && h("span.muted", ` on ${configurationName(on)}`)),
    changes.length > 0 && h("div.muted", changes.join("; ")),
  ];
}

function noteRow({ test, note, since, new: isNew, on, advice, command }) {
  return [
    h("div", testLink(test), isNew && [" ", newTag()]),
    h("div", note, since && [" ", h("span.muted.date", `since ${since}`)],
      advice && [h("div", advice), h("code", command)]),
    configurationList(on, 2),
  ];
}
