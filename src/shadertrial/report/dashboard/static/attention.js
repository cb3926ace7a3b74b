// The first page: what somebody should look at today.
"use strict";

function attentionView() {
  const sections = [
    { title: "Failing tests", unit: "cause", items: site.causes, render: causeCard, style: "fail",
      about: "Unexpected failures, one entry for each cause, newest first." },
    { title: "Unresolved", items: site.unresolved, style: "fail", optional: true,
      about: "These did not get as far as a result." },
    { title: "Changed kind", items: site.changed, style: "xfail",
      about: "Still failing, but in another way. An XFAIL hides that." },
    { title: "Stale XFAILs", items: site.stale, style: "xpass",
      about: "Expected to fail, and passing. `shadertrial xfail` narrows or removes the lines." },
    { title: "Flaky", items: site.flaky, style: "flaky",
      about: "Passing and failing by turns." },
  ].filter((section) => section.items.length || !section.optional);

  const blocks = sections.map((section) => section.items.length > 0 && attentionSection(section));
  const size = `${counted(site.tests.length, "test")} on ${counted(site.configurations.length, "configuration")}`;
  const incomplete = site.problems.length > 0 && h("article.card.unexpected",
    h("h2", "The latest run is incomplete", h("small", "Tests that it lacks show their earlier results.")),
    some("ul", site.problems, 10, (problem) => problem));
  return [
    h("h1", incomplete || blocks.some(Boolean) ? "Needs attention" : "Everything is as expected", h("small", size)),
    h("div.tiles", sections.map((section, index) => tile(section, blocks[index]))),
    incomplete,
    blocks,
  ];
}

function tile({ title, unit, items, style }, block) {
  const tests = new Set(items.flatMap((item) => item.tests ?? item.test)).size;
  const configurations = new Set(items.flatMap((item) => item.on)).size;
  const detail = unit ? `from ${counted(items.length, unit)}` : `on ${counted(configurations, "configuration")}`;
  const jump = () => block.querySelector("h2").focus();
  return h(`button.tile.tone-${style}`, { type: "button", disabled: !block, click: jump },
    h("strong", String(tests)), h("span", title), h("span.muted", tests ? detail : "none"));
}

function attentionSection({ title, about, items, render }) {
  return h("section",
    h("h2", { tabindex: -1 }, title, h("small", prose(about))),
    render ? some("ul.cards", items, 20, render) : some("ul.rows", items, 10, noteRow));
}

function causeCard(cause) {
  return h("article.card.unexpected",
    h("h3", cause.title, cause.since && h("small", `since ${cause.since.slice(0, 10)}`)),
    verdictLine(cause.verdict),
    facts({
      [counted(cause.tests.length, "test")]: some("ul.inline", cause.tests, 3, testLink),
      "Condition": cause.conditions.length > 0 && some("ul.inline", cause.conditions, 3, (each) => h("code", each)),
      "On": configurationList(cause.on),
    }));
}

function noteRow({ test, note, on }) {
  return [testLink(test), h("span", note), configurationList(on, 2)];
}
