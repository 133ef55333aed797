// A Report: what failed, the first failure first, then its checks, its timeline and the node's facts.

import { element, titled } from "./dom.js";
import { terminalText, withoutEscapes } from "./terminal.js";
import { link } from "./view.js";
import { count, duration, gibibytes, verdictName } from "./words.js";

/** `logs` is missing if the node has uploaded none, and empty until one of them is asked for. */
export function reportParts(report, logs, view) {
  const checks = report.checks ?? [];
  const failedChecks = checks.filter(hasFailed);
  const repeatsACheck = (error) => failedChecks.some((check) => error.startsWith(check.name) && error.endsWith(check.reason));
  const message = (tone, text) => element("div", { class: `problem ${tone}`, "data-key": text }, element("p", "", withoutEscapes(text)));
  const lines = (texts = []) => texts.map((text) => element("p", "", withoutEscapes(text)));
  const facts = factRows(report);
  return [
    report.steps.map((step) => stepProblems(step, logs, view)),
    failedChecks.map((check) => problem(check.name, check, wholeLog(check.name, logs, view))),
    report.errors.filter((error) => !repeatsACheck(error)).map((error) => message("failed", error)),
    report.warnings.map((warning) => message("degraded", warning)),
    titled("Checks", [...failedChecks, ...checks.filter((check) => !hasFailed(check))].map(checkRow)),
    titled("Steps", timeline(report.steps)),
    titled("Repaired", lines(report.repaired)),
    titled("Failed units that are not of this config", lines(report.other_failed_units)),
    titled("Facts", [facts.length > 0 && element("dl", "", facts)]),
  ];
}

function hasFailed(part) {
  return part.outcome === "failed" || part.outcome === "timed_out";
}

/** An entry says more than its step does, so it stands for it. */
function stepProblems(step, logs, view) {
  const entries = (step.entries ?? []).filter((entry) => hasFailed(entry) || entry.outcome === "running");
  const parts = entries.length === 0 && hasFailed(step) ? [step] : entries;
  return parts.map((part, index) => problem(step.name, part, index === 0 && hasFailed(step) && wholeLog(step.name, logs, view)));
}

function problem(name, part, whole) {
  return element("div", { class: `problem ${hasFailed(part) ? "failed" : "running"}`, "data-key": `${name} ${part.source}` },
    element("p", "verdict", withoutEscapes(`${name} ${part.reason ?? verdictName(part.outcome)}`)),
    part.source && element("p", "faint", `from ${part.source}`, part.command && [": ", element("code", "", part.command)]),
    part.log_tail && log(part.log_tail, "tail"),
    whole);
}

function log(text, kind) {
  return element("pre", { class: `log ${kind}`, tabindex: 0, "aria-label": "Log", "data-key": kind }, terminalText(text));
}

function wholeLog(name, logs, view) {
  if (!logs) return false;
  const isOpen = view.log === name;
  const toggle = element("a", { href: link({ log: isOpen ? "" : name }), class: "whole-log" }, isOpen ? "Hide the whole log" : "Show the whole log");
  if (!isOpen) return toggle;
  const found = logs.find((uploaded) => uploaded.name === name);
  return [toggle, found ? log(found.text, "whole") : element("p", "faint", "The server has no more of this log.")];
}

function checkRow({ name, outcome, source }) {
  return element("div", `row check ${outcome}`,
    element("span", "verdict", verdictName(outcome)),
    element("span", "", name, " ", element("span", "faint", source)));
}

/** Each bar starts where the one before has ended, since a Report has durations and no times. */
function timeline(steps) {
  const whole = steps.reduce((sum, step) => sum + step.duration_ms, 0) || 1;
  const rows = [];
  let start = 0;
  for (const step of steps) {
    rows.push(timelineRow("step", element("span", { title: step.source }, step.name), step, start, whole));
    let entryStart = start;
    for (const entry of step.entries ?? []) {
      rows.push(timelineRow("step entry", element("code", { title: entry.source }, entry.command), entry, entryStart, whole));
      entryStart += entry.duration_ms;
    }
    start += step.duration_ms;
  }
  return rows;
}

function timelineRow(kind, label, { outcome, duration_ms, attempts }, start, whole) {
  const hasRun = outcome !== "pending" && outcome !== "skipped";
  const left = Math.min(100, (100 * start) / whole);
  const style = `margin-left: ${left}%; width: ${Math.min(100 - left, (100 * duration_ms) / whole)}%;`;
  const ending = [outcome !== "succeeded" && verdictName(outcome), hasRun && outcome !== "running" && duration(duration_ms), attempts > 1 && count(attempts, "attempt")];
  return element("div", `${kind} ${outcome}`,
    label,
    element("div", "track", hasRun && element("div", { class: "bar", style })),
    element("span", "verdict", ending.filter(Boolean).join(", ")));
}

function factRows({ facts, instance_id, cloud_init }) {
  const rows = [
    ["Full name", facts.fqdn],
    ["Instance", instance_id],
    ["cloud-init", cloud_init],
    ["System", facts.os && `${facts.os}, Linux ${facts.kernel}, ${facts.architecture}`],
    ["Hardware", facts.cpu_count && `${facts.cpu_count} × ${facts.cpu}, ${gibibytes(facts.memory_bytes)}`],
    ["Machine id", facts.machine_id],
    ...facts.links.map((link) => [link.name, [...link.addresses, link.mac].filter(Boolean).join(", ")]),
    ...facts.disks.map((disk) => [disk.mount_point, `${gibibytes(disk.available_bytes)} of ${gibibytes(disk.total_bytes)} free`]),
    ["Host key", facts.ssh_host_keys[0]],
  ];
  return rows.filter(([, value]) => value).map(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
}
