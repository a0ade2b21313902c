// Talks to the server, and follows the keys.

const QUESTIONS = { entities: "What is marked here?", relations: "How are these related?", document: "Is this document complete?" };
const steps = [];
let skipped = [];
let shown = {};
let editor = null;
let aside = null; // the place to come back to from its document
let isBusy = false;

function complain(message) {
  control("problem").textContent = message;
  control("problem").hidden = !message;
}

async function call(action, more = {}) {
  const filters = Object.fromEntries(["label", "source", "document"].map((id) => [id, control(id).value]));
  const body = JSON.stringify({ filters, skipped, ...more });
  const response = await fetch(action + location.search, { method: "POST", body }).catch(() => {
    throw new Error("spanvote does not answer, so this was not saved. Run the same command again, and open its address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const ask = async (action, more) => (await call(action, more)).json();

// One thing at a time, so that a key cannot decide a place that nobody has seen.
async function busy(work) {
  if (isBusy) return;
  control("main").ariaBusy = isBusy = true;
  const slow = setTimeout(() => (control("state").textContent = "Waiting for the merge…"), 300);
  try {
    complain("");
    await work();
  } catch (error) {
    complain(error.message);
  } finally {
    clearTimeout(slow);
    control("main").ariaBusy = isBusy = false;
  }
}

let poll;
function drawProgress(progress) {
  for (const id of ["decided", "remaining", "errors"]) control(id).textContent = Math.round(progress[id]).toLocaleString("en");
  control("state").textContent = progress.is_current ? `Saved in ${control("state").dataset.file}` : "Saved. The merge is learning…";
  if (progress.failure) complain(`The merge could not learn from the last decisions: ${progress.failure}`);
  clearTimeout(poll);
  if (!progress.is_current) poll = setTimeout(() => ask("progress").then(drawProgress, () => {}), 1000);
}

function redraw(scrolls = !editor.place.covers) {
  drawContext(editor, scrolls);
  drawOwn(editor, () => setTimeout(redraw));
}

function show(view) {
  shown = view;
  const { place } = view;
  if (view.progress) drawProgress(view.progress);
  editor = place && new Editor(place);
  control("place").hidden = !place;
  control("end").hidden = Boolean(place);
  control("end-title").textContent = skipped.length ? "Only skipped places are left." : "No disputed place is left here.";
  control("again").hidden = !skipped.length;
  if (!control("filters").contains(document.activeElement)) control("main").focus({ preventScroll: true });
  if (!place) return;
  const isWhole = place.kind === "document";
  if (!isWhole) aside = null;
  control("place").className = isWhole ? "whole" : "";
  control("question").textContent = QUESTIONS[place.kind];
  control("id").textContent = place.id === null ? "" : `Document ${place.id}`;
  control("confirm-title").textContent = isWhole ? "Mark it done" : "Confirm";
  control("whole-title").textContent = isWhole ? "Back to the place" : "Whole document";
  control("everywhere-title").textContent = `Here and in ${view.elsewhere} more with these words`;
  control("everywhere").hidden = !view.elsewhere;
  control("add-entity").hidden = place.kind === "relations";
  control("add-relation").hidden = !place.has_relations;
  control("skip").hidden = control("versions").hidden = control("versions").previousElementSibling.hidden = isWhole;
  if (isWhole) control("versions").replaceChildren();
  else drawVersions(editor, take);
  scrollTo(0, 0);
  redraw(true);
}

const next = () => busy(async () => show(await ask("next")));

const decide = (everywhere = false) =>
  busy(async () => {
    const view = await ask("decide", { key: editor.place.key, decision: editor.decision, everywhere });
    steps.push(view.step);
    show(view);
  });

function take(position) {
  if (isBusy || position < 0) return;
  editor.take(position);
  decide();
}

function skip() {
  if (isBusy || !shown.name) return;
  skipped.push(shown.name);
  next();
}

const undo = () => busy(async () => show(await ask("undo", { step: steps.pop() ?? null })));

const toggleDocument = () =>
  busy(async () => {
    if (aside) return show({ ...aside, progress: await ask("progress") });
    const view = await ask("document", { key: editor.place.key });
    aside = shown;
    show({ ...view, progress: await ask("progress") });
  });

function edit(change) {
  change();
  redraw();
}

function stepThrough(count, position, step) {
  return ((position ?? (step > 0 ? -1 : 0)) + step + count) % count;
}

function preview(step) {
  if (editor.place.kind === "document") return moveCurrent(step);
  edit(() => editor.take(stepThrough(editor.versions.length, editor.position, step)));
  return control("versions").children[editor.position].scrollIntoView({ block: "nearest" });
}

function moveCurrent(step) {
  const marks = editor.editable;
  edit(() => (editor.current = marks[stepThrough(marks.length, marks.indexOf(editor.current), step)]));
}

const focusOn = (field) => control("marks").querySelector(`.current ${field}`)?.select();

const KEYS = {
  enter: () => decide(),
  e: () => shown.elsewhere && decide(true),
  s: skip,
  d: toggleDocument,
  escape: () => aside && toggleDocument(),
  arrowdown: () => preview(1),
  arrowup: () => preview(-1),
  arrowright: (event) => edit(() => editor.moveEdge(event.shiftKey ? "start" : "end", 1)),
  arrowleft: (event) => edit(() => editor.moveEdge(event.shiftKey ? "start" : "end", -1)),
  j: () => moveCurrent(1),
  k: () => moveCurrent(-1),
  x: () => editor.current && edit(() => editor.change(editor.current, { kept: !editor.current.kept })),
  l: () => focusOn(".label"),
  a: () => focusOn(".attributes"),
  n: () => control("words").focus(),
  r: () => control("link").focus(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key.toLowerCase();
  if (event.target.matches("input:not([type=checkbox]), select")) {
    if (key === "escape" || (key === "enter" && !event.target.closest("#add-entity, #add-relation"))) {
      event.preventDefault();
      control("main").focus({ preventScroll: true });
    }
    return;
  }
  if (isBusy || (key === "enter" && event.target.matches("button"))) return;
  if (event.repeat && !/^(arrow|[jk]$)/.test(key)) return;
  if (key === "u") undo();
  if (!editor) return;
  // Some keyboards need Shift for a digit, and then give the digit itself.
  const digit = /^\d$/.test(key) ? key : event.code.match(/^Digit(\d)$/)?.[1];
  if (digit !== undefined && editor.place.kind !== "document") {
    const position = editor.versions.findIndex((version) => version.number === Number(digit));
    if (digit === key || !event.shiftKey) take(position);
    else if (position >= 0) edit(() => editor.add(position));
  } else if (Object.hasOwn(KEYS, key)) KEYS[key](event);
  else return;
  event.preventDefault();
});

document.addEventListener("mouseup", (event) => {
  const [view, selection] = [control("context").firstChild, getSelection()];
  if (!editor || selection.isCollapsed || !view.contains(selection.anchorNode) || !view.contains(selection.focusNode)) return;
  const range = selection.getRangeAt(0);
  const edges = [offsetAt(view, range.startContainer, range.startOffset), offsetAt(view, range.endContainer, range.endOffset)];
  selection.removeAllRanges();
  edit(() => editor.addSpan(...edges, event.shiftKey));
});

function onSubmit(id, work) {
  control(id).addEventListener("submit", (event) => {
    event.preventDefault();
    if (!work()) return;
    control(id).reset();
    control("main").focus({ preventScroll: true });
    redraw();
  });
}

onSubmit("add-entity", () => {
  const isFound = editor.addWords(control("words").value);
  complain(isFound ? "" : "These words are not in the text.");
  return isFound;
});
onSubmit("add-relation", () => {
  const [head, tail] = ["head", "tail"].map((side) => editor.marks[control(side).value]);
  const link = { head, tail, label: "" };
  if (!head || !(link.label = labelFor(control("link").value, link))) return false;
  editor.change(link, {});
  return true;
});
onSubmit("filters", () => false);
control("filters").addEventListener("change", next);

const CLICKS = {
  confirm: () => decide(),
  everywhere: () => decide(true),
  skip,
  undo,
  whole: toggleDocument,
  again: () => {
    skipped = [];
    next();
  },
  export: () =>
    busy(async () => {
      const href = URL.createObjectURL(await (await call("export")).blob());
      Object.assign(element("a"), { href, download: "merged.jsonl" }).click();
      drawProgress(await ask("progress"));
    }),
};
for (const [id, work] of Object.entries(CLICKS)) control(id).addEventListener("click", work);
next();
