"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = { right: "right", wrong: "silently wrong", refused: "refused", crashed: "crashed or hung" };
const PAGE = 25;

/** Strings among the children become text nodes, so no reply is ever read as markup. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const cell = (...children) => element("td", {}, ...children);
const row = (...cells) => element("tr", {}, ...cells);
const header = (titles) => row(...titles.map((title) => element("th", {}, title)));
const fold = (title, content) => element("details", {}, element("summary", {}, title), content);
const micros = (nanos) => (nanos / 1000).toFixed(1);

// A scope is the replies behind one tally: those of a set, maybe of one model or kind, as one contestant saw them.

function openReplies({ set, split, part, who }, verdict) {
  const isBehind = (entry) =>
    entry.set === set && (!split || entry[split] === part) && entry.outcomes[who]?.verdict === verdict;
  const entries = report.cases.filter(isBehind);
  const [title, list, more] = ["title", "replies", "more"].map((id) => document.getElementById(id));
  const where = split ? `${set}, ${part}` : set;
  title.textContent = `${report.contestants[who].name}: ${entries.length} ${VERDICTS[verdict]} in ${where}`;
  list.replaceChildren();
  more.onclick = () => {
    list.append(...entries.slice(list.children.length, list.children.length + PAGE).map((it) => reply(it, who)));
    more.hidden = list.children.length === entries.length;
  };
  more.onclick();
  document.querySelector("dialog").showModal();
}

function answer(outcome) {
  if ("value" in outcome) return JSON.stringify(outcome.value);
  if ("invalid" in outcome) return `does not validate: ${JSON.stringify(outcome.invalid)}`;
  return outcome.error ?? outcome.crash;
}

function reply(entry, who) {
  const rows = entry.outcomes.map((outcome, index) => outcome && row(
    cell(report.contestants[index].name),
    cell(element("span", { className: `key ${outcome.verdict}` }, VERDICTS[outcome.verdict])),
    cell(answer(outcome)),
  ));
  const [own] = rows.splice(who, 1);
  return element("article", {},
    element("h3", {}, [entry.id, entry.model, entry.kind].filter(Boolean).join(" · ")),
    element("pre", { className: "reply" }, entry.text),
    element("table", {}, row(cell("expected"), cell(), cell(JSON.stringify(entry.expect))), own),
    fold("The other contestants", element("table", {}, ...rows.filter(Boolean))),
    fold("Schema or tools", element("pre", {}, JSON.stringify(report.targets[entry.target], null, 2))),
  );
}

function button(scope, tally, verdict, ...children) {
  const { count, low, high } = tally[verdict];
  const title = `${VERDICTS[verdict]}: ${count} of ${tally.replies} (${low.toFixed(1)}–${high.toFixed(1)}%)`;
  return element("button", { className: verdict, title, onclick: () => openReplies(scope, verdict) }, ...children);
}

const number = (scope, tally, verdict) => button(scope, tally, verdict, tally[verdict].percent.toFixed(1));

function bar(scope, tally) {
  const segments = Object.keys(VERDICTS).filter((verdict) => tally[verdict].count).map((verdict) => {
    const segment = button(scope, tally, verdict);
    segment.style.width = `${tally[verdict].percent}%`;
    return segment;
  });
  return element("div", { className: "bar" }, ...segments);
}

function overall({ set, all }) {
  const rows = all.map((tally, who) => {
    const name = element("th", { title: report.contestants[who].about }, report.contestants[who].name);
    if (!tally) return row(name, element("td", { className: "faint", colSpan: 6 }, "no notion of tool calls"));
    const scope = { set, who };
    const interval = (low, high) => element("small", {}, ` ${low}–${high}`);
    const share = (verdict) =>
      cell(number(scope, tally, verdict), interval(tally[verdict].low.toFixed(1), tally[verdict].high.toFixed(1)));
    const { nanos } = tally;
    const time = nanos ? cell(micros(nanos.median), interval(micros(nanos.low), micros(nanos.high))) : cell();
    return row(name, element("td", { className: "chart" }, bar(scope, tally)), ...Object.keys(VERDICTS).map(share), time);
  });
  return element("table", { className: "overall" }, header(["", "", ...Object.values(VERDICTS), "time, µs"]), ...rows);
}

function parts(figures, split) {
  const present = [...figures.all.keys()].filter((who) => figures.all[who]);
  const rows = figures[split].map(([part, tallies]) => row(
    element("th", {}, part, element("small", {}, ` ${tallies.find(Boolean)?.replies ?? ""}`)),
    ...present.map((who) => {
      const [scope, tally] = [{ set: figures.set, split, part, who }, tallies[who]];
      return cell(number(scope, tally, "right"), " / ", number(scope, tally, "wrong"), bar(scope, tally));
    }),
  ));
  const names = present.map((who) => report.contestants[who].name);
  return fold(`By ${split}`, element("table", {}, header(["right / silently wrong", ...names]), ...rows));
}

report.sets.forEach((figures, index) => {
  const id = `set-${index}`;
  document.querySelector("nav").append(element("a", { href: `#${id}` }, figures.set));
  document.querySelector("main").append(element("section", { id },
    element("h2", {}, figures.set, element("small", {}, ` ${figures.replies} replies`)),
    overall(figures),
    ...["model", "kind"].filter((split) => figures[split].length).map((split) => parts(figures, split)),
  ));
});
