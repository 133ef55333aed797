// The fleet page. What nodes say only ever becomes text nodes, and never markup.
// The chosen node and the filters live in the address, so that a view can be shared.

const VERDICTS = ["failed", "timed_out", "silent", "degraded", "running", "succeeded"];
const ROWS_AT_A_TIME = 200;
const REFRESH_MS = 3000;

const byId = (id) => document.getElementById(id);
const view = () => new URLSearchParams(location.hash.slice(1));
let fleet = [];
let rowLimit = ROWS_AT_A_TIME;
const drawn = new Map();

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Leaves an unchanged part alone, so that a refresh takes nobody's selection or focus.
function draw(id, data, build) {
  const signature = JSON.stringify(data);
  if (drawn.get(id) === signature) return;
  drawn.set(id, signature);
  const focused = [...byId(id).children].indexOf(document.activeElement);
  byId(id).replaceChildren(...build());
  byId(id).children[focused]?.focus();
}

function choose(key, value) {
  const next = view();
  if (value) next.set(key, value);
  else next.delete(key);
  location.replace(`#${next}`);
}

function toggle(key, value, className, ...children) {
  const isChosen = view().get(key) === value;
  const button = element("button", className, ...children);
  button.setAttribute("aria-pressed", isChosen);
  button.onclick = () => choose(key, isChosen ? "" : value);
  return button;
}

async function get(path) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/v1/${path}`, { headers: token ? { Authorization: `Bearer ${token}` } : {} });
  byId("login").hidden = response.status !== 401;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function drawFleet() {
  const [verdict, words] = [view().get("verdict"), (view().get("filter") ?? "").toLowerCase()];
  const counts = VERDICTS.map((name) => [name, fleet.filter((node) => node.verdict === name).length]);
  draw("counts", [counts, verdict], () => counts.map(([name, count]) => toggle("verdict", name, count ? name : "", `${count} ${name}`)));

  const matching = fleet.filter((node) => (!verdict || node.verdict === verdict) && `${node.node} ${node.detail}`.toLowerCase().includes(words));
  const shown = matching.slice(0, rowLimit);
  const row = (node) =>
    toggle("node", node.node, node.verdict,
      element("span", "verdict", node.verdict),
      element("span", "", node.node),
      element("span", "faint", node.shares_machine_id ? "shares its machine id · " : "", node.detail),
      element("span", "faint", node.steps ? `${node.steps_finished}/${node.steps}` : ""));
  const nothing = fleet.length ? "No node matches." : "No node has reported yet. Build one with --agent and --report-url.";
  draw("nodes", [shown, nothing, view().get("node")], () => (shown.length ? shown.map(row) : [element("p", "faint", nothing)]));
  byId("more").hidden = shown.length === matching.length;
  byId("more").textContent = `Show more (${matching.length - shown.length} left)`;
}

function timeline(steps) {
  const total = steps.reduce((sum, step) => sum + step.duration_ms, 0) || 1;
  let elapsed = 0;
  return steps.map((step) => {
    const bar = element("div", "bar");
    bar.style.marginLeft = `${(100 * elapsed) / total}%`;
    bar.style.width = `${(100 * step.duration_ms) / total}%`;
    bar.hidden = !step.attempts;
    elapsed += step.duration_ms;
    const time = step.duration_ms < 1000 ? `${step.duration_ms} ms` : `${(step.duration_ms / 1000).toFixed(1)} s`;
    const ending = step.outcome === "succeeded" ? time : `${step.outcome}${step.duration_ms ? `, ${time}` : ""}`;
    const row = element("div", `step ${step.outcome}`, element("span", "", step.name), element("div", "track", bar), element("span", "verdict", ending));
    row.title = step.source;
    return row;
  });
}

function factRows({ facts, instance_id, cloud_init }) {
  const gib = (bytes) => `${(bytes / 2 ** 30).toFixed(1)} GiB`;
  const rows = [
    ["Instance", instance_id],
    ["cloud-init", cloud_init],
    ["System", facts.os && `${facts.os}, Linux ${facts.kernel}, ${facts.architecture}`],
    ["Hardware", facts.cpu_count && `${facts.cpu_count} × ${facts.cpu}, ${gib(facts.memory_bytes)}`],
    ["Machine id", facts.machine_id],
    ...facts.links.map((link) => [link.name, link.addresses.join(", ")]),
    ...facts.disks.map((disk) => [disk.mount_point, `${gib(disk.available_bytes)} of ${gib(disk.total_bytes)} free`]),
    ["Host key", facts.ssh_host_keys[0]],
  ];
  return rows.filter(([, value]) => value).flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
}

function nodeParts(report) {
  const hasFailed = (part) => ["failed", "timed_out"].includes(part.outcome);
  const problem = (name, part) =>
    element("div", `problem ${hasFailed(part) ? "failed" : "running"}`,
      element("div", "verdict", `${name} ${part.reason ?? part.outcome}`),
      element("div", "faint", part.source && `from ${part.source}`, part.command ? `: ${part.command}` : ""),
      element("pre", "", part.log_tail));
  // An entry says more than its step does.
  const problemsOf = (step) => {
    const entries = (step.entries ?? []).filter((entry) => hasFailed(entry) || entry.outcome === "running");
    return (entries.length || !hasFailed(step) ? entries : [step]).map((part) => problem(step.name, part));
  };
  const checks = report.checks ?? [];
  const failedChecks = checks.filter(hasFailed);
  const repeatsACheck = (error) => failedChecks.some((check) => error.startsWith(check.name) && error.endsWith(check.reason));
  const listed = (texts = []) => texts.map((text) => element("div", "faint", text));
  const titled = (title, parts) => (parts.length ? [element("h3", "", title), ...parts] : []);
  const facts = factRows(report);
  return [
    element("h2", report.verdict, report.node, " ", element("span", "verdict", report.verdict)),
    ...report.steps.flatMap(problemsOf),
    ...failedChecks.map((check) => problem(check.name, check)),
    ...report.errors.filter((error) => !repeatsACheck(error)).map((error) => element("div", "problem failed", error)),
    ...report.warnings.map((warning) => element("div", "problem degraded", warning)),
    ...titled("Steps", timeline(report.steps)),
    ...titled("Checks", listed(checks.map((check) => `${check.name}: ${check.outcome}`))),
    ...titled("Repaired", listed(report.repaired)),
    ...titled("Failed units that are not of this config", listed(report.other_failed_units)),
    ...titled("Facts", facts.length ? [element("dl", "", ...facts)] : []),
  ];
}

async function drawNode() {
  const name = view().get("node");
  const report = fleet.some((node) => node.node === name) ? await get(`nodes/${encodeURIComponent(name)}`) : null;
  if (name !== view().get("node")) return;
  draw("node", report, () => (report ? nodeParts(report) : [element("p", "faint", "Choose a node to see its steps.")]));
}

async function refresh() {
  try {
    fleet = (await get("summaries")).nodes.sort((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));
    drawFleet();
    await drawNode();
    byId("notice").hidden = true;
  } catch (error) {
    byId("notice").textContent = `Not up to date: ${error.message}`;
    byId("notice").hidden = false;
  }
}

byId("filter").value = view().get("filter") ?? "";
byId("filter").oninput = (event) => choose("filter", event.target.value);
byId("more").onclick = () => {
  rowLimit += ROWS_AT_A_TIME;
  drawFleet();
};
byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  refresh();
};
onhashchange = () => {
  drawFleet();
  drawNode().catch(refresh);
};

async function keepFresh() {
  if (byId("login").hidden && !document.hidden) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}
refresh().then(() => setTimeout(keepFresh, REFRESH_MS));
