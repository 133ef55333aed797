// One node: its verdict in words, its Report, and its installations.

import { element, titled } from "./dom.js";
import { progressPart } from "./netboot.js";
import { reportParts } from "./report.js";
import { withoutEscapes } from "./terminal.js";
import { installationId, link, nodeLink } from "./view.js";
import { ago, roughly, verdictName } from "./words.js";

const STANDINGS = {
  current: "Current",
  twin: "Another machine under this name",
  replaced: "Replaced by a new installation",
  rolled_back: "Rolled back to a snapshot",
  forgotten: "Forgotten",
};

/** `node` is missing until the server has answered for this very view. */
export function nodeParts(node, view, now, silentAfter) {
  const summary = node?.details?.summary;
  const canForget = summary && (summary.reported_at !== null || !summary.is_listed);
  const actions = element("div", "actions",
    element("a", { href: nodeLink(""), id: "close" }, "← All nodes"),
    summary && (node.details.reinstall_at
      ? element("button", { "data-action": "cancel-reinstall", "data-key": "cancel" }, "Cancel the reinstall…")
      : element("button", { "data-action": "reinstall", "data-key": "reinstall" }, "Reinstall…")),
    canForget && element("button", { "data-action": "forget", "data-key": "forget" }, "Forget…"));
  const body = node ? knownParts(node, view, now, silentAfter) : [heading(view.node), element("p", "faint", "Not loaded yet.")];
  // With the key, nothing of one node's pane is used again for another.
  return [element("div", { "data-key": `${view.node} ${view.installation ?? ""}` }, actions, body)];
}

function heading(name, verdict) {
  return element("h2", verdict ?? "", name, " ", verdict && element("span", "verdict", verdictName(verdict)));
}

function knownParts({ details, report, logs }, view, now, silentAfter) {
  if (!details) return [heading(view.node), element("p", "", "The server knows no node of this name.")];
  const { summary, installations } = details;
  const shown = installations.find(({ id }) => id === (installationId(view) || summary?.installation));
  const isOther = installationId(view) > 0 && installationId(view) !== summary?.installation;
  const parts = [];
  if (isOther) {
    const which = shown ? `This is not the Report behind the node's verdict. ${standing(shown)}. ` : "The server has no such installation of this node. ";
    parts.push(heading(view.node), note("unknown", which, element("a", { href: nodeLink(view.node) }, "Show the node as it is now")));
  } else if (summary) {
    parts.push(heading(view.node, summary.verdict), heardFrom(summary, now), explanations(details, now, silentAfter), progressPart(details, now));
  } else {
    const forgotten = installations.find((installation) => installation.standing.forgotten);
    const what = forgotten ? ["This node was forgotten ", ago(forgotten.standing.forgotten.at, now), "."] : "This name is no longer in the fleet.";
    parts.push(heading(view.node), note("unknown", what));
  }
  if (report && shown) parts.push(reportParts(report, shown.has_logs ? logs : undefined, view));
  if (installations.length > 1 || !summary?.installation) {
    parts.push(titled("Installations", installations.map((installation) => installationRow(installation, shown, now))));
  }
  return parts;
}

function note(tone, ...text) {
  return element("div", { class: `problem ${tone}`, "data-key": `note ${tone}` }, element("p", "", text));
}

function heardFrom({ reported_at, address, revision }, now) {
  if (reported_at === null) return false;
  return element("p", "faint", "Last heard from ", ago(reported_at, now), `, at ${address}`, revision && `, with revision ${revision}`, ".");
}

function explanations({ summary, same_machine_id }, now, silentAfter) {
  const notes = [];
  if (summary.is_contested) {
    notes.push(note("silent", "Two machines report under this name, so neither can pass the gate. Both are under Installations. After a reinstall, forget the node, and the machine that is still there enrols again. Otherwise give one of them another name."));
  } else if (summary.reported_at === null) {
    const hint = summary.verdict === "silent" ? " It may be off, stuck early in its boot, unable to reach this server, or without the agent. Look at its console." : "";
    notes.push(note(summary.verdict, `This machine ${summary.detail}. A report has been due for ${roughly(now - summary.waiting_since)}.${hint}`));
    if (summary.warning && summary.warning !== summary.detail) notes.push(note("degraded", `It ${summary.warning}.`));
  } else if (summary.verdict === "silent") {
    notes.push(note("silent", `Silent means that it said it was still at work, and then nothing for over ${roughly(silentAfter)}. It may be off, frozen or cut off from the network. Below is its last report.`));
  }
  if (summary.verdict === "timed_out") {
    notes.push(note("timed_out", "Timed out means that the agent has stopped waiting for cloud-init to finish. Nothing has failed so far, and the verdict changes if cloud-init does finish. On the node, ", element("code", "", "cloud-init status --long"), " shows where it is."));
  }
  if (same_machine_id.length > 0) {
    const twins = same_machine_id.map((name, index) => [index > 0 && ", ", element("a", { href: nodeLink(name) }, name)]);
    notes.push(note("degraded", "It has the same machine id as ", twins, ". They most likely come from an image whose /etc/machine-id was not emptied, and may be given the same DHCP lease."));
  }
  if (summary.may_be_booting) {
    notes.push(note("running", "A machine at its address has fetched a seed since this report. It may be this node booting again, so the gate waits for its next report."));
  }
  return notes;
}

function standing(installation) {
  const { standing } = installation;
  return STANDINGS[typeof standing === "string" ? standing : Object.keys(standing)[0]];
}

function installationRow(installation, shown, now) {
  const { id, verdict, detail, revision, instance_id, address, reported_at } = installation;
  const facts = [revision && `revision ${revision}`, instance_id, address, withoutEscapes(detail)].filter(Boolean);
  const attributes = { href: link({ installation: id, log: "" }), class: `row installation ${verdict}`, "aria-current": id === shown?.id, "data-key": id };
  return element("a", attributes,
    element("span", "verdict", verdictName(verdict)),
    element("span", "", standing(installation), element("div", "faint", facts.join(" · "))),
    ago(reported_at, now));
}
