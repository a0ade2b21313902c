// Draws a place: its context, its versions, and the person's own.

const CONTEXT = 300;
const EXCERPT = 30;
const LONG = 200;
const MOST_NAMES = 12;

// The text around the place and its marks, cut between words.
function windowOf(editor, marks, margin, around) {
  const { letters } = editor;
  if (!around) return [0, letters.length];
  const edges = around.flat();
  if (margin === CONTEXT) edges.push(...marks.flatMap((mark) => [mark.start, mark.end]));
  let [start, end] = [Math.max(Math.min(...edges) - margin, 0), Math.min(Math.max(...edges) + margin, letters.length)];
  for (let step = 0; step < 15 && letters[start - 1]?.trim(); step += 1) start -= 1;
  for (let step = 0; step < 15 && letters[end]?.trim(); step += 1) end += 1;
  return [start, end];
}

function drawMarks(editor, marks, margin, around = editor.place.covers) {
  const entities = marks.filter((mark) => mark.kept && !mark.head);
  const [from, to] = windowOf(editor, entities, margin, around);
  const clipped = (edge) => Math.min(Math.max(edge, from), to) - from;
  const drawn = entities.filter((mark) => overlap(mark, { start: from, end: to })).map((mark) => ({
    parts: (mark.fragments ?? [[mark.start, mark.end]]).map((part) => part.map(clipped)),
    title: mark.label,
    colour: colourOf(mark.label),
    kept: true,
  }));
  const view = drawText(editor.letters.slice(from, to), drawn);
  view.dataset.from = from;
  if (from > 0) view.prepend("… ");
  if (to < editor.letters.length) view.append(" …");
  return view;
}

// Between offsets in the document and points in the drawn text.
function pointAt(view, offset) {
  const inside = offset - view.dataset.from;
  const piece = [...view.querySelectorAll(".piece")].findLast((own) => own.dataset.start <= inside);
  return [piece.firstChild, Array.from(piece.textContent).slice(0, inside - piece.dataset.start).join("").length];
}

function offsetAt(view, node, position) {
  const before = new Range();
  before.setStart(view, 0);
  before.setEnd(node, position);
  const pieces = [...before.cloneContents().querySelectorAll(".piece")];
  return Number(view.dataset.from) + Array.from(pieces.map((piece) => piece.textContent).join("")).length;
}

function drawContext(editor, scrolls) {
  const box = control("context");
  const view = drawMarks(editor, editor.marks, CONTEXT);
  box.replaceChildren(view);
  const own = editor.current;
  const ends = own ? (own.head ? [own.head, own.tail] : [own]) : [];
  const ranges = (editor.place.covers ?? ends.map((mark) => [mark.start, mark.end])).map(([start, end]) => {
    const range = new Range();
    range.setStart(...pointAt(view, start));
    range.setEnd(...pointAt(view, end));
    return range;
  });
  CSS.highlights?.set("place", new Highlight(...ranges));
  if (scrolls && ranges.length) {
    box.scrollTop += ranges[0].getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 3;
  }
}

function votersOf(version, isMerge) {
  const names = (sources) =>
    sources.slice(0, MOST_NAMES).join(", ") + (sources.length > MOST_NAMES ? ` and ${sources.length - MOST_NAMES} more` : "");
  const line = element("span", "voters", ...(isMerge ? [element("b", "merge", "merge")] : []));
  if (version.sources.length) {
    const how = version.number ? "" : " saw it and marked nothing";
    line.append(element("b", "", `${version.sources.length}${how}: `), element("bdi", "sources", names(version.sources)));
    line.title = version.sources.join(", ");
  }
  if (version.near.length) line.append(` With other spans: ${names(version.near)}`);
  if (!version.sources.length && !version.near.length) line.append("No source gave just this.");
  return line;
}

const shortened = (words) => (words.length > 60 ? `${words.slice(0, 28)} … ${words.slice(-28)}` : words);

function inWords(editor, mark, sign = "") {
  const words = (own) => element("bdi", "", shortened(editor.wordsOf(own)));
  const label = chip({ kept: true, colour: mark.head ? "#8791a0" : colourOf(mark.label) }, mark.label);
  const parts = mark.head ? [words(mark.head), " → ", label, " → ", words(mark.tail)] : [words(mark), " ", label];
  return element("div", sign === "−" ? "dropped" : "", ...(sign ? [element("b", "", `${sign} `)] : []), ...parts);
}

// In a long place, a version shows only where it differs from the merge's.
function drawVersion(editor, version, isMerge) {
  if (!version.number) return element("i", "", "Nothing");
  const [merge, marks] = [editor.place.versions[0], editor.marksOf(version)];
  const { kind, covers, relations } = editor.place;
  const changed = marks.filter((mark) => mark.kept !== merge.marks.includes(mark.row));
  const listed = () => element("div", "", ...changed.map((mark) => inWords(editor, mark, mark.kept ? "+" : "−")));
  if (kind === "relations") {
    if (!isMerge && relations.length > 3) return listed();
    const links = marks.filter((mark) => mark.kept && mark.head);
    const isShared = (mark) => relations.length > 3 && editor.place.versions.every((own) => own.marks.includes(mark.row));
    const more = links.some(isShared) ? [element("i", "", `With ${links.filter(isShared).length} that all share`)] : [];
    return element("div", "", ...links.filter((mark) => !isShared(mark)).map((mark) => inWords(editor, mark)), ...more);
  }
  if (covers[0][1] - covers[0][0] <= LONG) return drawMarks(editor, marks, EXCERPT);
  if (isMerge) return element("i", "", "The merge's choice, as first drawn above");
  const around = changed.map((mark) => [mark.start, mark.end]);
  const isNear = Math.max(...around.flat()) - Math.min(...around.flat()) <= LONG;
  return isNear ? drawMarks(editor, marks, EXCERPT, around) : listed();
}

function drawVersions(editor, take) {
  const rows = editor.versions.map((version, position) => {
    const shown = drawVersion(editor, version, !position);
    const row = element("button", "version", element("kbd", "", version.number < 10 ? String(version.number) : "·"), shown, votersOf(version, !position));
    row.addEventListener("click", () => take(position));
    return row;
  });
  control("versions").replaceChildren(...rows);
}

function drawOwn(editor, changed) {
  const rows = editor.editable.map((mark) => {
    const field = (className, name, values, read) => {
      const input = Object.assign(element("input", className), { ariaLabel: `${name} ${editor.wordsOf(mark)}`, autocomplete: "off" }, values);
      input.addEventListener("change", () => {
        editor.change(mark, read(input));
        changed();
      });
      return input;
    };
    const label = field("label", "Label of", { value: mark.label, title: mark.label }, (input) => ({ label: labelFor(input.value, mark) }));
    label.setAttribute("list", mark.head ? "relation-labels" : "entity-labels");
    const row = element(
      "div",
      `mark${mark.kept ? " kept" : ""}${mark === editor.current ? " current" : ""}`,
      field("", "Keep", { type: "checkbox", checked: mark.kept }, (input) => ({ kept: input.checked })),
      element("bdi", "words", shortened(editor.wordsOf(mark))),
      label,
      element("span", "aside", mark.score?.toFixed(2) ?? ""),
      field("attributes", "Attributes of", { value: attributesAsText(mark.attributes), placeholder: "Attributes: name=value; name=value" }, (input) => ({ attributes: attributesFromText(input.value) })),
    );
    row.querySelector(".words").addEventListener("click", () => {
      editor.current = mark;
      changed();
    });
    return row;
  });
  control("marks").replaceChildren(...rows);
  control("marks").querySelector(".current")?.scrollIntoView({ block: "nearest" });
  const ends = editor.marks.filter((mark) => mark.kept && !mark.head);
  for (const side of ["head", "tail"]) {
    control(side).replaceChildren(...ends.map((mark) => new Option(editor.wordsOf(mark).slice(0, 60), editor.marks.indexOf(mark))));
  }
  control("tail").selectedIndex = Math.min(1, ends.length - 1);
  [...control("versions").children].forEach((row, position) => row.setAttribute("aria-pressed", position === editor.position));
}

// The first letters of a known label will do, unless they are typed with a blank after them.
function labelFor(typed, mark) {
  const known = labelsIn(mark.head ? "relation-labels" : "entity-labels");
  const fits = known.filter((label) => label.toLowerCase().startsWith(typed.toLowerCase()));
  const same = fits.find((label) => label.length === typed.length);
  return typed.trim() ? (same ?? (fits.length === 1 ? fits[0] : typed.trim())) : mark.label;
}

