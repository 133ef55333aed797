// Shows a log as a terminal would: in its colours, and with each progress bar at its last state.

/* eslint no-control-regex: "off" -- control characters are this file's subject */

import { element } from "./dom.js";

// Each is light enough to read on the log's dark ground.
const COLOURS = [
  "#8b949e", "#ff7b72", "#56d364", "#e3b341", "#79c0ff", "#d2a8ff", "#56d4dd", "#d0d7de",
  "#9ea7b1", "#ffa198", "#7ee787", "#f2cc60", "#a5d6ff", "#e2c5ff", "#b3f0ff", "#ffffff",
];
// A control sequence, with its parameters and its last letter; a title or a link; any other escape.
const ESCAPE = /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?/g;

export function terminalText(log) {
  const parts = [];
  const pen = { colour: "", isBold: false };
  const text = log.split("\n").map(lastState).join("\n");
  let from = 0;
  const write = (until) => {
    const plain = text.slice(from, until).replace(/[\x00-\x08\x0b-\x1f\x7f]/g, "");
    const style = `${pen.colour && `color: ${pen.colour};`}${pen.isBold ? "font-weight: bold;" : ""}`;
    if (plain) parts.push(style ? element("span", { style }, plain) : document.createTextNode(plain));
  };
  for (const escape of text.matchAll(ESCAPE)) {
    write(escape.index);
    from = escape.index + escape[0].length;
    if (escape[2] === "m") changePen(pen, escape[1].split(/[;:]/).map(Number));
  }
  write(text.length);
  // A fragment takes any number of parts, which a call's arguments do not.
  const all = document.createDocumentFragment();
  for (const part of parts) all.append(part);
  return all;
}

/** For one line of a message. */
export function withoutEscapes(text) {
  return text.replace(ESCAPE, "").replace(/[\x00-\x08\x0b-\x1f\x7f]/g, " ");
}

/** A carriage return starts its line again. The colours that were set before it still hold. */
function lastState(line) {
  const states = line.split("\r");
  const last = states.findLastIndex((state) => state.replace(ESCAPE, "") !== "");
  return states.map((state, index) => (index === last ? state : (state.match(ESCAPE) ?? []).join(""))).join("");
}

function changePen(pen, codes) {
  while (codes.length > 0) {
    const code = codes.shift();
    if (code === 0) Object.assign(pen, { colour: "", isBold: false });
    else if (code === 1 || code === 22) pen.isBold = code === 1;
    else if (code >= 30 && code <= 37) pen.colour = COLOURS[code - 30];
    else if (code >= 90 && code <= 97) pen.colour = COLOURS[code - 82];
    else if (code === 39) pen.colour = "";
    else if (code === 38) pen.colour = takeColour(codes);
    // A background is passed over, together with its parameters.
    else if (code === 48) takeColour(codes);
  }
}

/** Takes `2;R;G;B`, or `5;N` for one of 256 colours, off the front of `codes`. */
function takeColour(codes) {
  if (codes.shift() === 2) return `rgb(${codes.splice(0, 3).join(" ")})`;
  const number = codes.shift() ?? 7;
  if (number < 16) return COLOURS[number];
  if (number >= 232) return `rgb(${Array(3).fill(8 + (number - 232) * 10).join(" ")})`;
  const levels = [36, 6, 1].map((place) => Math.floor((number - 16) / place) % 6);
  return `rgb(${levels.map((level) => level && 55 + level * 40).join(" ")})`;
}
