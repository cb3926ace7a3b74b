// The pieces that every view is built from. Data becomes text nodes and attribute values, never markup.
"use strict";

/** What data/overview.js holds. Tests and configurations are referred to by their index in it. */
let site;

/** How each status is drawn, by the letter that stands for it in the data. No two differ in colour alone. */
const LOOKS = {
  ".": { symbol: "·", style: "pass" },
  "F": { symbol: "F", style: "fail", unexpected: true },
  "x": { symbol: "x", style: "xfail" },
  "P": { symbol: "!", style: "xpass", unexpected: true },
  "-": { symbol: "–", style: "skip" },
  "T": { symbol: "T", style: "fail", unexpected: true },
  "U": { symbol: "U", style: "fail", unexpected: true },
  "?": { symbol: "?", style: "skip" },
};

/** `h("a.big", {href}, "text", child, [more])` makes an element. Children that are false or empty are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (typeof value === "function") element.addEventListener(name, value);
      else if (value !== false) element.setAttribute(name, value);
    }
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const configurationName = (index) => site.configurations[index].name;
const everyColumn = () => [...site.configurations.keys()];
const moment = (timestamp) => `${timestamp.slice(0, 16).replace("T", " ")} UTC`;
const newTag = (text = "new") => h("span.new", text);
const notice = (...content) => h("p.notice", { role: "alert" }, content);
const WHERE_TO_RUN = "The command edits the test: run it in the suite's test folder, with this site's `--store`.";
const isUnexpected = (letter) => Boolean(LOOKS[letter]?.unexpected);

/** Text in which what stands between backticks is code. */
const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

function testLink(index) {
  const { name } = site.tests[index];
  const cut = name.lastIndexOf("/") + 1;
  const href = `#/test?${new URLSearchParams({ name })}`;
  return h("a.test", { href }, h("span.muted", name.slice(0, cut)), h("wbr"), name.slice(cut));
}

function runLink([id, started, url]) {
  const name = url ? h("a", { href: url, rel: "noreferrer" }, `run ${id}`) : `run ${id}`;
  return [name, started && [" ", h("span.muted.date", { title: started }, `(${started.slice(0, 10)})`)]];
}

function badge(letter) {
  const { symbol, style } = LOOKS[letter];
  return h("span.badge", h(`span.mark.${style}`, { "aria-hidden": "true" }, symbol), site.statuses[letter]);
}

/** The first few items, and a button that brings in the rest. */
function some(selector, items, most, render) {
  const list = h(selector);
  fillList(list, items, most, (each) => h("li", render(each)), (button) => h("li.more", button));
  return list;
}

/** Does that for any parent. `wrap` makes the child that holds the button. */
function fillList(parent, items, most, makeChild, wrap) {
  const shown = items.length > most + 1 ? most : items.length;
  parent.append(...items.slice(0, shown).map(makeChild));
  if (shown === items.length) return;
  const reveal = () => {
    parent.lastChild.remove();
    for (const each of items.slice(shown)) parent.append(makeChild(each));
    parent.children[shown].tabIndex = -1;
    parent.children[shown].focus({ preventScroll: true });
  };
  const attributes = { type: "button", click: reveal, "data-reveals": "" };
  parent.append(wrap(h("button.plain", attributes, `${(items.length - shown).toLocaleString("en")} more`)));
}

const configurationList = (indices, most = 3) => some("ul.inline", indices, most, configurationName);

function verdictLine(verdict) {
  const label = h(`span.blame.${verdict.confidence}`, verdict.ruling);
  return h("p.verdict", label, " ", prose(verdict.cause));
}

/** A definition list of the entries whose value is not empty. */
function facts(entries) {
  const present = Object.entries(entries).filter(([, value]) => value);
  return h("dl.facts", present.map(([term, value]) => [h("dt", term), h("dd", value)]));
}
