"use strict";
// The document viewer. Users' text reaches the page only as text nodes.
const { names, documents } = JSON.parse(document.getElementById("data").textContent);
const control = (id) => document.getElementById(id);
// The palette of Okabe and Ito. A label's name always stands beside its colour.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#333333", "#56b4e9", "#d55e00"];
const PAGE = 20;
const LANES = 6;
const LANE_HEIGHT = 4;

const allMarks = documents.flatMap((doc) => doc.marks);
const labelsOf = (marks) => [...new Set(marks.map((mark) => mark.label))];
const byName = (a, b) => names[a].localeCompare(names[b]);
const uses = (label) => allMarks.filter((mark) => mark.label === label).length;
const entityLabels = labelsOf(allMarks.filter((mark) => mark.parts))
  .map((label) => [uses(label), label])
  .sort((a, b) => b[0] - a[0])
  .map(([, label]) => label);
const colourOf = (mark) =>
  mark.parts ? COLOURS[entityLabels.indexOf(mark.label) % COLOURS.length] : "#8791a0";
const opened = new Set();
let limit = PAGE;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function shownMarks(doc) {
  const label = control("label").value;
  const wanted = doc.marks.filter(
    (mark) =>
      (mark.kept || mark.gold || control("rejected").checked) &&
      (label === "" || mark.label === Number(label)),
  );
  const ends = wanted.flatMap((mark) => (mark.ends || []).map((place) => doc.marks[place]));
  return [...new Set([...wanted, ...ends])];
}

const edgesOf = (mark) => [mark.parts[0][0], mark.parts.at(-1)[1]];

function chip(mark, text) {
  const made = element("bdi", mark.kept ? "chip" : "chip faint", text);
  made.style.setProperty("--colour", colourOf(mark));
  return made;
}

// Shorter entities lie closer to the text, so that nesting shows.
function assignLanes(entities) {
  const length = (mark) => edgesOf(mark)[1] - edgesOf(mark)[0];
  const lanes = new Map();
  for (const mark of [...entities].sort((a, b) => length(a) - length(b))) {
    const [start, end] = edgesOf(mark);
    const meets = ([other]) => edgesOf(other)[0] < end && start < edgesOf(other)[1];
    const taken = new Set([...lanes].filter(meets).map(([, lane]) => lane));
    let lane = 0;
    while (taken.has(lane) && lane < LANES - 1) lane += 1;
    lanes.set(mark, lane);
  }
  return lanes;
}

// A solid line is a kept entity, a dashed one is not, and a hairline bridges a gap.
function underline(mark, isGap, fromBottom) {
  const colour = colourOf(mark);
  const line = mark.kept
    ? `linear-gradient(${colour}, ${colour})`
    : `repeating-linear-gradient(90deg, ${colour} 0 4px, transparent 4px 7px)`;
  return `${line} left 0 bottom ${fromBottom + Number(isGap)}px / 100% ${isGap ? 1 : 3}px no-repeat`;
}

function drawText(letters, entities, numbers, pieces) {
  const lanes = assignLanes(entities);
  const depth = (Math.max(0, ...lanes.values()) + 1) * LANE_HEIGHT;
  const view = element("p", "text-view");
  view.dir = "auto";
  view.style.lineHeight = `calc(1.75em + ${depth}px)`;
  const drawLines = (target, marks, covers) => {
    const lines = marks.map((mark) =>
      underline(mark, !mark.parts.some(covers), depth - (lanes.get(mark) + 1) * LANE_HEIGHT),
    );
    target.style.background = [...lines, "var(--lit, transparent)"].join(", ");
    target.style.paddingBottom = `${depth}px`;
  };
  const cuts = new Set([0, letters.length, ...entities.flatMap((mark) => mark.parts.flat())]);
  const edges = [...cuts].sort((a, b) => a - b);
  edges.slice(1).forEach((end, place) => {
    const start = edges[place];
    const piece = element("span", "piece", letters.slice(start, end).join(""));
    const covers = (part) => part[0] <= start && end <= part[1];
    const around = entities.filter((mark) => covers(edgesOf(mark)));
    drawLines(piece, around, covers);
    for (const mark of around) if (mark.parts.some(covers)) pieces.get(mark).push(piece);

    // The lines of longer entities run on under the labels of those that end here.
    const ending = around.filter((mark) => edgesOf(mark)[1] === end).reverse();
    const chips = ending.map((mark) => chip(mark, `${numbers.get(mark)} ${names[mark.label]}`));
    const labels = element("span", "", ...chips);
    const goingOn = around.filter((mark) => !ending.includes(mark));
    drawLines(labels, goingOn, (part) => part[0] < end && end < part[1]);
    view.append(piece, labels);
  });
  return view;
}

function status(mark, doc) {
  if (!doc.hasGold) return element("td", "status", mark.kept ? "Kept" : "Rejected");
  if (mark.kept) {
    return element("td", mark.gold ? "status" : "status wrong", mark.gold ? "✓ Kept, in gold" : "✗ Kept, not in gold");
  }
  return element("td", mark.gold ? "status wrong" : "status", mark.gold ? "✗ Missed gold" : "Rejected");
}

function voters(mark) {
  if (!mark.votes) return mark.kept ? "None; inferred from other annotations" : "None";
  const listed = mark.voters.map((voter) => names[voter]).join(", ");
  const rest = mark.votes > mark.voters.length ? ` and ${mark.votes - mark.voters.length} more` : "";
  const count = `${mark.votes} of ${mark.asked}`;
  if (listed.length <= 40) return `${count}: ${listed}`;
  return element("details", "", element("summary", "", count), listed + rest);
}

function score(mark) {
  if (mark.score === undefined) return element("td", "share none", "–");
  const bar = element("span", "bar");
  bar.style.setProperty("--share", mark.score);
  return element("td", "share", mark.score.toFixed(2), bar);
}

function markTable(title, marks, doc, describe, light) {
  const headings = [title, "Label", "Score", "Decision", "Voters"];
  const head = element("tr", "", ...headings.map((heading) => element("th", "", heading)));
  const rows = marks.map((mark) => {
    const row = element(
      "tr",
      mark.kept || mark.gold ? "" : "faint",
      element("td", "words", ...describe(mark)),
      element("td", "", chip(mark, names[mark.label])),
      score(mark),
      status(mark, doc),
      element("td", "", voters(mark)),
    );
    row.tabIndex = 0;
    for (const event of ["mouseenter", "focusin"]) row.addEventListener(event, () => light(mark));
    for (const event of ["mouseleave", "focusout"]) row.addEventListener(event, () => light(null));
    return row;
  });
  const table = element("table", "data marks", element("thead", "", head), element("tbody", "", ...rows));
  return element("div", "scroll", table);
}

function drawDocument(doc) {
  const letters = Array.from(doc.text); // offsets count code points
  const marks = shownMarks(doc);
  const inTextOrder = (a, b) => edgesOf(a)[0] - edgesOf(b)[0] || edgesOf(b)[1] - edgesOf(a)[1];
  const entities = marks.filter((mark) => mark.parts).sort(inTextOrder);
  const numbers = new Map(entities.map((mark, place) => [mark, place + 1]));
  const pieces = new Map(entities.map((mark) => [mark, []]));
  const endsOf = (mark) => (mark.ends ? mark.ends.map((place) => doc.marks[place]) : [mark]);
  const relations = marks.filter((mark) => mark.ends);
  relations.sort((a, b) => inTextOrder(endsOf(a)[0], endsOf(b)[0]));

  const view = drawText(letters, entities, numbers, pieces);
  const named = (mark) => {
    const words = mark.parts.map(([start, end]) => letters.slice(start, end).join("")).join(" … ");
    return [element("b", "", `${numbers.get(mark)} `), element("bdi", "", words)];
  };
  const linked = (mark) => [...named(endsOf(mark)[0]), " → ", ...named(endsOf(mark)[1])];
  const light = (mark) => {
    const lit = new Set(mark ? endsOf(mark).flatMap((end) => pieces.get(end)) : []);
    for (const piece of view.querySelectorAll(".piece")) piece.classList.toggle("lit", lit.has(piece));
  };

  const body = element("div", "body", view);
  if (doc.isCut) {
    const most = control("list").dataset.mostCharacters;
    body.append(element("p", "aside", `Only a part is shown: at most ${most} characters, and a few hundred annotations.`));
  }
  if (!entities.length) body.append(element("p", "aside", "No annotation to show."));
  if (entities.length) body.append(markTable("Entity", entities, doc, named, light));
  if (relations.length) body.append(markTable("Relation", relations, doc, linked, light));
  return body;
}

function listItem(doc) {
  const facts = [
    doc.hasGold && "has gold",
    doc.agreement !== null && `agreement ${doc.agreement.toFixed(2)}`,
    `${doc.errors.toFixed(1)} expected errors`,
  ];
  const summary = element(
    "summary",
    "",
    element("bdi", "id", doc.id),
    element("bdi", "start", doc.text.slice(0, 200)),
    element("span", "facts", facts.filter(Boolean).join(" · ")),
  );
  const item = element("details", "document", summary);
  const fill = () => {
    if (item.open && !item.querySelector(".body")) item.append(drawDocument(doc));
  };
  item.open = opened.has(doc);
  fill();
  item.addEventListener("toggle", () => {
    opened[item.open ? "add" : "delete"](doc);
    fill();
  });
  return item;
}

// A document that only one source saw has no agreement, and comes last in either direction.
const ORDERS = {
  disagreement: (a, b) => (a.agreement ?? 2) - (b.agreement ?? 2) || b.errors - a.errors,
  agreement: (a, b) => (b.agreement ?? -1) - (a.agreement ?? -1),
  errors: (a, b) => b.errors - a.errors,
  corpus: () => 0,
};
const folded = (text) => text.normalize("NFC").toLowerCase();

function matching() {
  const words = folded(control("search").value.trim());
  const matches = (doc) =>
    (doc.hasGold || !control("gold").checked) &&
    (folded(doc.text).includes(words) || folded(doc.id).includes(words)) &&
    (control("label").value === "" || shownMarks(doc).length > 0);
  return documents.filter(matches).sort(ORDERS[control("order").value]);
}

function drawList() {
  const found = matching();
  control("list").replaceChildren(...found.slice(0, limit).map(listItem));
  control("more").hidden = found.length <= limit;
  control("count").textContent = `${found.length} of ${documents.length} documents match.`;
}

for (const label of labelsOf(allMarks).sort(byName)) {
  control("label").append(new Option(names[label], label));
}
control("controls").addEventListener("submit", (event) => event.preventDefault());
control("controls").addEventListener("input", drawList);
control("more").addEventListener("click", () => {
  limit += PAGE;
  drawList();
  control("list").children[limit - PAGE]?.querySelector("summary").focus();
});
const typical = matching().find((doc) => doc.marks.some((mark) => mark.kept));
if (typical) opened.add(typical);
drawList();
