// The person's own version of one place. Offsets count code points.

const control = (id) => document.getElementById(id);
const labelsIn = (id) => [...control(id).options].map((option) => option.value);
const LABELS = labelsIn("entity-labels");
const colourOf = (label) => COLOURS[(LABELS.includes(label) ? LABELS.indexOf(label) : LABELS.length) % COLOURS.length];
const overlap = (a, b) => a.start < b.end && b.start < a.end;
const WORDS = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]|[\p{L}\p{N}\p{M}]+|\S/gu;

class Editor {
  constructor(place) {
    this.place = place;
    this.letters = Array.from(place.text);
    this.take(0);
  }

  // A relation's `head` and `tail` become the entities themselves.
  marksOf(version) {
    const { entities, relations, scores } = this.place;
    const marks = structuredClone([...entities, ...relations]);
    marks.forEach((mark, row) => {
      Object.assign(mark, { row, score: scores[row], kept: version.marks.includes(row) });
      if (row >= entities.length) Object.assign(mark, { head: marks[mark.head], tail: marks[mark.tail] });
    });
    return marks;
  }

  get nothing() {
    return { marks: this.place.kind === "relations" ? [...this.place.entities.keys()] : [], sources: [], near: [] };
  }

  // Those to offer. The one with nothing in it comes last, unless it is the merge's.
  get versions() {
    const [first, ...others] = this.place.versions;
    const isEmpty = (version) => version.marks.length === this.nothing.marks.length;
    const empty = isEmpty(first) ? [] : [others.find(isEmpty) ?? this.nothing];
    const numbered = [first, ...others.filter((version) => !isEmpty(version)), ...empty];
    let number = 0;
    return numbered.map((version) => ({ ...version, number: isEmpty(version) ? 0 : (number += 1) }));
  }

  take(position) {
    this.position = position;
    // The likeliest of the others follow those that are kept.
    const rank = (mark) => (mark.kept ? -2 : -mark.score);
    this.marks = this.marksOf(this.versions[position]).sort((a, b) => rank(a) - rank(b));
    this.current = this.editable.find((mark) => mark.kept) ?? this.editable[0];
  }

  add(position) {
    for (const mark of this.marks) mark.kept ||= this.versions[position].marks.includes(mark.row);
    this.position = null;
  }

  get editable() {
    return this.marks.filter((mark) => mark.head || this.place.kind !== "relations");
  }

  wordsOf(mark) {
    if (mark.head) return `${this.wordsOf(mark.head)} → ${this.wordsOf(mark.tail)}`;
    const parts = mark.fragments ?? [[mark.start, mark.end]];
    return parts.map(([start, end]) => this.letters.slice(start, end).join("")).join(" … ");
  }

  change(mark, values) {
    Object.assign(mark, { kept: true }, values);
    if (mark.head && mark.kept) mark.head.kept = mark.tail.kept = true;
    if (!this.marks.includes(mark)) this.marks.push(mark);
    this.current = mark;
    this.position = null;
  }

  // A new span replaces those that it overlaps, unless it is to be nested.
  addSpan(start, end, nests) {
    while (start < end && !this.letters[start].trim()) start += 1;
    while (start < end && !this.letters[end - 1].trim()) end -= 1;
    if (start === end || this.place.kind === "relations") return;
    const met = this.marks.filter((mark) => !mark.head && overlap(mark, { start, end }));
    const like = met.find((mark) => mark.kept) ?? met[0];
    const usual = this.current && !this.current.head ? this.current.label : LABELS[0];
    const replaced = nests ? [] : met.filter((mark) => mark.kept);
    const mark = { start, end, label: like?.label ?? usual ?? "ENTITY" };
    if (replaced.length) mark.attributes = like.attributes;
    for (const old of replaced) old.kept = false;
    for (const link of this.marks.filter((own) => own.head && own.kept)) {
      for (const side of ["head", "tail"]) if (replaced.includes(link[side])) link[side] = mark;
    }
    this.change(mark, {});
  }

  // Its nearest occurrence that is not marked yet.
  addWords(words) {
    const wanted = Array.from(words.trim());
    const same = (a, b) => a.toLowerCase() === b?.toLowerCase();
    const isMarked = (start) => this.marks.some((mark) => mark.kept && mark.start === start && mark.end === start + wanted.length);
    const starts = [...this.letters.keys()].filter((start) => wanted.every((letter, step) => same(letter, this.letters[start + step])));
    const near = this.place.covers?.[0][0] ?? 0;
    const cost = (start) => Math.abs(start - near) + isMarked(start) * this.letters.length;
    if (!wanted.length || !starts.length) return false;
    const start = starts.reduce((a, b) => (cost(b) < cost(a) ? b : a));
    this.addSpan(start, start + wanted.length, false);
    return true;
  }

  // By one word, to the right for a `step` of 1.
  moveEdge(side, step) {
    const mark = this.current;
    if (!mark || mark.head) return;
    const from = Math.max(mark[side] - 200, 0);
    const text = this.letters.slice(from, mark[side] + 200).join("");
    const edges = [...text.matchAll(WORDS)].map(
      (word) => from + Array.from(text.slice(0, word.index + (side === "end" ? word[0].length : 0))).length,
    );
    const edge = step > 0 ? edges.find((own) => own > mark[side]) : edges.findLast((own) => own < mark[side]);
    const moved = { start: mark.start, end: mark.end, [side]: edge };
    if (moved.start < moved.end) this.change(mark, { ...moved, fragments: undefined, score: undefined });
  }

  get decision() {
    const name = (mark) => JSON.stringify([mark.start, mark.end, mark.fragments, mark.label]);
    const kept = this.marks.filter((mark) => mark.kept);
    const byName = new Map(kept.filter((mark) => !mark.head).sort((a, b) => a.start - b.start).map((mark) => [name(mark), mark]));
    const row = (mark) => [...byName.keys()].indexOf(name(mark));
    const entities = [...byName.values()].map(({ start, end, label, fragments, attributes }) => ({ start, end, label, fragments, attributes }));
    const relations = kept
      .filter((mark) => mark.head?.kept && mark.tail.kept)
      .map(({ head, tail, label, attributes }) => ({ head: row(head), tail: row(tail), label, attributes }));
    return { covers: this.place.covers, entities, relations: this.place.has_relations ? relations : null };
  }
}

// Attributes are typed as `negated=true; code=A12`.
function attributesAsText(attributes = {}) {
  const shown = (value) => (typeof value === "string" && /^[^\d"[{;-][^;]*$/.test(value) && !/^(true|false|null)$/.test(value) ? value : JSON.stringify(value));
  return Object.entries(attributes).map(([name, value]) => `${name}=${shown(value)}`).join("; ");
}

function attributesFromText(text) {
  const value = (given) => {
    try {
      return JSON.parse(given);
    } catch {
      return given;
    }
  };
  const items = (text.match(/(?:"(?:[^"\\]|\\.)*"|[^;])+/g) ?? []).filter((item) => item.trim());
  return Object.fromEntries(
    items.map((item) => {
      const [name, ...rest] = item.split("=");
      return [name.trim(), rest.length ? value(rest.join("=").trim()) : true];
    }),
  );
}

