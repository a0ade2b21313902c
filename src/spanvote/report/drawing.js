"use strict";
// Draws entities on their text. Users' text reaches the page only as text nodes.
// A mark has `parts`, a `title` and a `colour`, and may be `kept` and `isWrong`.

// The palette of Okabe and Ito. A label's name always stands beside its colour.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#333333", "#56b4e9", "#d55e00"];
const LANES = 6;
const LANE_HEIGHT = 4;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const edgesOf = (mark) => [mark.parts[0][0], mark.parts.at(-1)[1]];

function chip(mark, text) {
  const made = element("bdi", `chip${mark.kept ? "" : " faint"}${mark.isWrong ? " wrong" : ""}`, text);
  made.style.setProperty("--colour", mark.colour);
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
  const colour = mark.colour;
  const line = mark.kept
    ? `linear-gradient(${colour}, ${colour})`
    : `repeating-linear-gradient(90deg, ${colour} 0 4px, transparent 4px 7px)`;
  return `${line} left 0 bottom ${fromBottom + Number(isGap)}px / 100% ${isGap ? 1 : 3}px no-repeat`;
}

// `pieces` gets the elements of each entity. Each of those knows its offset, as `start`.
function drawText(letters, entities, pieces = new Map()) {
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
    piece.dataset.start = start;
    const covers = (part) => part[0] <= start && end <= part[1];
    const around = entities.filter((mark) => covers(edgesOf(mark)));
    drawLines(piece, around, covers);
    for (const mark of around) if (mark.parts.some(covers)) pieces.get(mark)?.push(piece);

    // The lines of longer entities run on under the labels of those that end here.
    const ending = around.filter((mark) => edgesOf(mark)[1] === end).reverse();
    const chips = ending.map((mark) => chip(mark, mark.title));
    const labels = element("span", "", ...chips);
    const goingOn = around.filter((mark) => !ending.includes(mark));
    drawLines(labels, goingOn, (part) => part[0] < end && end < part[1]);
    view.append(piece, labels);
  });
  return view;
}

