// Network boots: how far a machine has come, and the machines that are not in the inventory.

import { element, titled } from "./dom.js";
import { link } from "./view.js";
import { ago, count } from "./words.js";

/** Nothing for a node that has not booted from this server. */
export function progressPart({ progress, installed_at, summary }, now) {
  if (!progress.script_at && !progress.kernel_at && !progress.config_at) return false;
  const began = progress.script_at ?? progress.config_at ?? progress.kernel_at;
  const stages = [
    ["Boot script", progress.script_at],
    ["Kernel", progress.kernel_at],
    ["Config", progress.config_at],
    ["Report", summary?.reported_at >= began ? summary.reported_at : null],
  ];
  const lastReached = stages.findLastIndex(([, at]) => at);
  // A kernel may come from another server, and then this one cannot know.
  const rows = stages.map(([name, at], index) => stageRow(name, at, index < lastReached ? "not seen by this server" : "not yet", now));
  if (installed_at) rows.push(stageRow("Installed", installed_at, "", now));
  if (progress.disk_at) rows.push(stageRow("Sent to its disk", progress.disk_at, "", now));
  return titled("Network boot", [element("dl", { id: "progress" }, rows)]);
}

function stageRow(name, at, otherwise, now) {
  return [element("dt", "", name), element("dd", at ? "" : "faint", at ? ago(at, now) : otherwise)];
}

export function newcomersPart({ newcomers, total }, now) {
  const more = total > newcomers.length && element("p", "faint", `And ${count(total - newcomers.length, "other")} that asked earlier.`);
  return titled("Not in the inventory", [...newcomers.map((newcomer) => newcomerRow(newcomer, now)), more]);
}

function newcomerRow(newcomer, now) {
  const { mac, uuid, serial, manufacturer, product, platform, address, seen_at } = newcomer;
  const id = mac ?? uuid ?? serial ?? address;
  const firmware = { efi: "UEFI", pcbios: "BIOS" }[platform];
  const facts = [manufacturer, product, firmware, address].filter(Boolean).join(" · ");
  return element("div", { class: "newcomer", "data-key": id },
    element("p", "", element("b", "", id), " ", element("span", "faint", facts, " · ", ago(seen_at, now)), " ",
      mac && element("a", { href: link({ filter: mac, verdict: "", cause: "", revision: "", page: "" }) }, "Look for its Report")),
    element("pre", "", inventoryEntry(newcomer)));
}

/** A line for the inventory's `machines`. JSON's quoting is YAML's too, so the firmware's words stay text. */
function inventoryEntry({ mac, uuid, serial, hostname, address }) {
  const fields = { hostname: hostname ?? "NAME", macs: mac && [mac], uuid, serial, addresses: !mac && !uuid && !serial && [address] };
  const given = Object.entries(fields).filter(([, value]) => value);
  return `- {${given.map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join(", ")}}`;
}
