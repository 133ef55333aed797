// The fleet: its counts, its problems by cause, its revisions, and a page of its nodes.

import { element, titled } from "./dom.js";
import { newcomersPart } from "./netboot.js";
import { withoutEscapes } from "./terminal.js";
import { ROWS, link, nodeLink, pageNumber } from "./view.js";
import { ago, count, verdictName } from "./words.js";

const UNFILTERED = { verdict: "", cause: "", revision: "", filter: "", page: "" };

/** `list` is missing until the server has answered for this very view. */
export function fleetParts({ overview, newcomers, list }, view, now) {
  if (total(overview.verdicts) === 0) return [newcomersPart(newcomers, now) || firstStep()];
  return [
    element("nav", { class: "counts", "aria-label": "Nodes by verdict" }, overview.verdicts.map((counted) => countLink(counted, view))),
    shares(overview.verdicts),
    !view.filter && titled("Problems", problemRows(overview, view)),
    !view.filter && titled("Revisions", rolloutRows(overview, view)),
    titled("Nodes", list ? listParts(list, view, now) : [element("p", "faint", "Loading…")]),
    !view.filter && newcomersPart(newcomers, now),
  ];
}

function total(counts) {
  return counts.reduce((sum, counted) => sum + counted.nodes, 0);
}

/** A link that narrows the list to `filters`, or widens it again if it is just so. */
function filterLink(filters, view, className, ...children) {
  const isChosen = ["verdict", "cause", "revision"].every((name) => (view[name] ?? "") === (filters[name] ?? ""));
  const href = link({ ...UNFILTERED, filter: view.filter, ...(isChosen ? {} : filters) });
  return element("a", { href, class: className, "aria-current": isChosen, "data-key": JSON.stringify(filters) }, children);
}

function countLink({ verdict, nodes }, view) {
  return filterLink({ verdict }, view, nodes ? verdict : "none", element("b", "", nodes.toLocaleString("en")), ` ${verdictName(verdict)}`);
}

function shares(counts) {
  const share = ({ verdict, nodes }) =>
    nodes > 0 && element("span", { class: verdict, style: `flex: ${nodes};`, title: `${nodes} ${verdictName(verdict)}` });
  return element("div", "shares", counts.map(share));
}

function problemRows({ problems, verdicts }, view) {
  const rows = problems.map(({ verdict, cause, nodes, example }) =>
    filterLink({ verdict, cause }, view, `row cause ${verdict}`,
      element("span", "verdict", `${nodes.toLocaleString("en")} ${verdictName(verdict)}`),
      element("span", "", withoutEscapes(cause) || "No reason was given", " ",
        element("span", "faint", `· ${example}${nodes > 1 ? ` and ${count(nodes - 1, "other")}` : ""}`))));
  const troubled = verdicts.filter(({ verdict }) => verdict !== "running" && verdict !== "succeeded");
  const unlisted = total(troubled) - total(problems);
  return [...rows, unlisted > 0 && element("p", "faint", `The list below also has ${count(unlisted, "node")} with other problems.`)];
}

function rolloutRows({ revisions, verdicts }, view) {
  const rows = revisions.map(({ revision, verdicts }) => {
    const succeeded = verdicts.find(({ verdict }) => verdict === "succeeded").nodes;
    return filterLink({ revision }, view, "row rollout",
      element("code", "", revision),
      shares(verdicts),
      element("span", "end", `${succeeded.toLocaleString("en")} of ${total(verdicts).toLocaleString("en")} succeeded`));
  });
  const others = total(verdicts) - total(revisions.flatMap((rollout) => rollout.verdicts));
  return [...rows, rows.length > 0 && others > 0 && element("p", "faint", `Of another revision, or of none yet: ${count(others, "node")}.`)];
}

function listParts({ nodes, total, warning }, view, now) {
  const page = pageNumber(view);
  const filters = [view.verdict && verdictName(view.verdict), view.cause, view.revision && `revision ${view.revision}`, view.filter && `“${view.filter}”`];
  const chosen = filters.filter(Boolean).join(", ");
  const first = (page - 1) * ROWS + 1;
  const range = nodes.length < total && nodes.length > 0 ? `${first} to ${first + nodes.length - 1} of ` : "";
  const pageLink = (number, text) => element("a", { href: link({ page: number }), "data-key": text }, text);
  return [
    warning && element("p", { class: "problem degraded", "data-key": "warning" }, `Note: ${warning}.`),
    element("div", "pages",
      element("span", { id: "total" }, `${range}${count(total, "node")}${chosen && `: ${withoutEscapes(chosen)}`}`),
      chosen && element("a", { href: link(UNFILTERED), "data-key": "all" }, "Show all"),
      page > 1 && pageLink(page - 1, "Previous"),
      page * ROWS < total && pageLink(page + 1, "Next")),
    element("div", { id: "nodes", "data-key": "nodes" }, nodes.map((node) => nodeRow(node, view, now))),
  ];
}

function nodeRow(node, view, now) {
  const progress = node.verdict === "running" && node.steps > 0 && `${node.steps_finished} of ${count(node.steps, "step")}`;
  const remarks = [progress, withoutEscapes(node.detail), node.shares_machine_id && "shares its machine id", node.may_be_booting && "may be booting again"];
  const attributes = { href: nodeLink(node.node), class: `row machine ${node.verdict}`, "aria-current": view.node === node.node, "data-key": node.node };
  return element("a", attributes,
    element("span", "verdict", verdictName(node.verdict)),
    element("span", "name", node.node),
    element("span", "detail faint", remarks.filter(Boolean).join(" · ")),
    node.reported_at === null ? element("span", "end", "no report") : ago(node.reported_at, now));
}

function firstStep() {
  // A browser leaves quotes and dollar signs in a path as they are.
  const url = `${location.origin}${location.pathname.replace(/\/$/, "")}`.replaceAll("'", "%27");
  const command = `pilotlight build node.yaml --agent baked --report-url '${url}' -o user-data`;
  const isLoopback = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  return element("div", { "data-key": "first step" },
    element("h2", "", "No node has reported yet"),
    element("p", "", "Build user-data that reports here, and boot a machine with it from an image that has the agent. If this server has a join token, set PILOTLIGHT_JOIN_TOKEN first."),
    element("pre", { id: "command" }, command),
    element("button", { "data-action": "copy" }, "Copy the command"),
    isLoopback && element("p", "faint", "This address is your own machine's. Put in one that your nodes can reach."));
}
