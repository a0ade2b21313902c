// The document viewer.
const { names, documents } = JSON.parse(document.getElementById("data").textContent);
const control = (id) => document.getElementById(id);
const PAGE = 20;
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
const differs = (mark) => Boolean(mark.kept) !== Boolean(mark.gold);
for (const doc of documents) {
  for (const mark of doc.marks) {
    Object.assign(mark, { colour: colourOf(mark), isWrong: doc.hasGold && differs(mark) });
  }
}
const opened = new Set();
let limit = PAGE;

function shownMarks(doc) {
  const label = control("label").value;
  const matters = (mark) => mark.kept || mark.gold;
  const all = control("rejected").checked || !doc.marks.some(matters);
  const shown = doc.marks.filter((mark) => all || matters(mark));
  const own = shown.filter((mark) => label === "" || mark.label === Number(label));
  // Under a label, the other labels for the same words or ends still show.
  const meet = (a, b) =>
    a.parts && b.parts
      ? edgesOf(a)[0] < edgesOf(b)[1] && edgesOf(b)[0] < edgesOf(a)[1]
      : String(a.ends) === String(b.ends);
  const wanted = label === "" ? own : doc.marks.filter((mark) => own.some((one) => meet(one, mark)));
  const ends = wanted.flatMap((mark) => (mark.ends || []).map((place) => doc.marks[place]));
  return [...new Set([...wanted, ...ends])];
}

function status(mark, doc) {
  if (!doc.hasGold) return element("td", "status", mark.kept ? "Kept" : "Rejected");
  if (mark.kept) {
    return element("td", mark.gold ? "status" : "status wrong", mark.gold ? "✓ Kept, in gold" : "✗ Kept, not in gold");
  }
  return element("td", mark.gold ? "status wrong" : "status", mark.gold ? "✗ Missed gold" : "Rejected");
}

const listOf = (sources) => sources.map((source) => names[source]).join(", ");

function moved(mark) {
  if (!mark.moved) return [];
  return [element("small", "moved", `Also counted, from other spans: ${listOf(mark.moved)}`)];
}

function voters(mark) {
  if (!mark.votes) return mark.kept && !mark.moved ? "None; inferred from other annotations" : "None";
  const listed = listOf(mark.voters);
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
      element("td", "", voters(mark), ...moved(mark)),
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

  for (const mark of entities) {
    mark.title = `${mark.isWrong ? "✗ " : ""}${numbers.get(mark)} ${names[mark.label]}`;
  }
  const view = drawText(letters, entities, pieces);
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
  const remark = (words) => body.append(element("p", "aside", words));
  if (!entities.length) remark("No source marked anything in the part that is shown.");
  if (doc.silentCount) {
    const more = doc.silentCount - doc.silent.length;
    remark(`Saw it and marked nothing: ${listOf(doc.silent)}${more ? ` and ${more} more` : ""}.`);
  }
  if (doc.moreRejected) remark(`${doc.moreRejected} less likely rejected candidates are left out.`);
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
    (doc.marks.some((mark) => mark.isWrong) || !control("wrong").checked) &&
    (folded(doc.text).includes(words) || folded(doc.id).includes(words)) &&
    (control("label").value === "" || shownMarks(doc).length > 0);
  return documents.filter(matches).sort(ORDERS[control("order").value]);
}

const filters = () => String([...control("controls")].map((own) => [own.value, own.checked]));
let drawnFor;

function drawList() {
  drawnFor = filters();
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
control("controls").addEventListener("reset", () => setTimeout(drawList));
// After Back, the browser fills the filters in again without an event of theirs.
addEventListener("pageshow", () => setTimeout(() => filters() !== drawnFor && drawList()));
control("more").addEventListener("click", () => {
  limit += PAGE;
  drawList();
  control("list").children[limit - PAGE]?.querySelector("summary").focus();
});
const typical = matching().find((doc) => doc.marks.some((mark) => mark.kept));
if (typical) opened.add(typical);
drawList();
