// Numbers, times and verdicts as people say them.

import { element } from "./dom.js";

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function verdictName(verdict) {
  return verdict.replace("_", " ");
}

export function duration(milliseconds) {
  const seconds = milliseconds / 1000;
  if (seconds < 1) return `${Math.round(milliseconds)} ms`;
  return seconds < 60 ? `${seconds.toFixed(1)} s` : roughly(milliseconds);
}

export function roughly(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

/** Both times are by the server's clock. */
export function ago(time, now) {
  return element("time", { title: new Date(time).toLocaleString() }, `${roughly(now - time)} ago`);
}

export function gibibytes(bytes) {
  return `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}
