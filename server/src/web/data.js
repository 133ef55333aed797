// What the server has last said. Each answer is kept with the question that it answers, so that it is
// never shown for another one.

import { BadQuestion, get, nodePath } from "./api.js";
import { installationId, listQuery } from "./view.js";

let known = {};
let latestLoad = 0;

export function clear() {
  known = {};
  latestLoad += 1;
}

function questions(view) {
  return { list: JSON.stringify(listQuery(view)), node: JSON.stringify([view.node, view.installation]) };
}

/** What is known for this view. Any part may be missing. */
export function knownFor(view) {
  const asked = questions(view);
  return {
    overview: known.overview,
    newcomers: known.newcomers,
    // By this browser's clock.
    loadedAt: known.loadedAt,
    list: known.asked?.list === asked.list ? known.list : undefined,
    node: known.asked?.node === asked.node ? known.node : undefined,
  };
}

/** Returns false if a later load has begun in the meantime, and this one does not count. */
export async function load(view) {
  const number = ++latestLoad;
  const loading = [get("overview"), get("newcomers"), loadList(view), view.node && loadNode(view, knownFor(view).node)];
  try {
    const [overview, newcomers, list, node] = await Promise.all(loading);
    if (!overview || !newcomers || !list) throw new Error("the server has no fleet to show");
    if (number === latestLoad) known = { overview, newcomers, list, node, asked: questions(view), loadedAt: Date.now() };
  } catch (error) {
    if (number === latestLoad) throw error;
  }
  return number === latestLoad;
}

async function loadList(view) {
  try {
    return await get("summaries", listQuery(view));
  } catch (error) {
    if (error instanceof BadQuestion) return { nodes: [], total: 0, warning: error.message };
    throw error;
  }
}

/** A Report and its logs can be large, so they are fetched again only when the node has changed. */
async function loadNode(view, earlier) {
  const path = nodePath(view.node);
  const details = await get(`${path}/details`);
  if (!details) return { details };
  if (JSON.stringify(details) === JSON.stringify(earlier?.details) && earlier.hasLogs === Boolean(view.log)) return earlier;
  const installation = installationId(view) || details.summary?.installation;
  if (!installation) return { details, hasLogs: Boolean(view.log) };
  const report = await get(path, { installation });
  // The Report is as the node has sent it, without what only the server knows.
  if (report && details.summary?.installation === installation && details.summary.warning) {
    report.warnings.push(`This node ${details.summary.warning}.`);
  }
  const logs = view.log ? (await get(`${path}/logs`, { installation }))?.logs : undefined;
  return { details, report, logs: logs ?? [], hasLogs: Boolean(view.log) };
}
