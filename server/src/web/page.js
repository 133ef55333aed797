// The fleet page: it keeps the data fresh, draws it, and answers what the person does.

import * as api from "./api.js";
import * as data from "./data.js";
import { update, updateInPlace } from "./dom.js";
import { fleetParts } from "./fleet.js";
import { nodeParts } from "./node.js";
import { currentView, link, nodeLink } from "./view.js";
import { roughly } from "./words.js";

const REFRESH_MS = 3000;
// Past this, the page says that it is stale, even while a request is still under way.
const STALE_MS = 10000;
const TYPING_MS = 200;
const QUESTIONS = {
  forget: {
    title: "Forget",
    consequence: "Its verdict leaves the fleet, and the next machine that reports under its name gets that name. Its history stays.",
    button: "Forget",
    doubt: "It may not have been forgotten",
    act: api.forget,
  },
  reinstall: {
    title: "Reinstall",
    consequence: "If it boots from the network within 24 hours, it runs its installer again, which may wipe its disks. Its verdict no longer counts, and the new installation may take its name and its ticket. This does not reboot it.",
    button: "Reinstall",
    doubt: "The server may not have taken this",
    act: api.reinstall,
  },
  "cancel-reinstall": {
    title: "Cancel the reinstall of",
    consequence: "It boots as it did before the reinstall was asked for. An installer that has started is not stopped.",
    button: "Do not reinstall",
    doubt: "It may still be reinstalled",
    act: api.cancelReinstall,
  },
};

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
const scrolledLogs = new WeakSet();
let needsSignIn = false;
let failure = "";
let isPointerDown = false;
let shownNode = currentView().node;
let timer;

async function refresh() {
  clearTimeout(timer);
  try {
    if (!(await data.load(currentView()))) return;
    needsSignIn = false;
    failure = "";
  } catch (error) {
    if (error instanceof api.NotSignedIn) return signOut(api.hasToken() ? "The server does not accept this token." : "");
    failure = error.message;
  }
  draw();
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MS);
}

function draw() {
  const view = currentView();
  const known = data.knownFor(view);
  const { overview, loadedAt, node } = known;
  byId("login").hidden = !needsSignIn;
  main.hidden = byId("filter").hidden = !overview;
  byId("sign-out").hidden = !overview || !api.hasToken();
  drawFreshness(loadedAt);
  // A row that moved between the press and the release would lose the click, or get another's.
  if (isPointerDown) return;

  const now = overview && overview.now + Date.now() - loadedAt;
  updateInPlace(byId("fleet"), overview ? fleetParts(known, view, now) : []);
  byId("node").hidden = !view.node;
  updateInPlace(byId("node"), overview && view.node ? nodeParts(node, view, now, overview.silent_after_ms) : []);
  // The error is at a log's end. Once it is there, its position is the reader's.
  for (const log of main.querySelectorAll(".log")) {
    if (!scrolledLogs.has(log)) log.scrollTop = log.scrollHeight;
    scrolledLogs.add(log);
  }
  document.title = [view.node, "pilotlight"].filter(Boolean).join(" · ");
}

function drawFreshness(loadedAt) {
  const age = loadedAt ? Date.now() - loadedAt : 0;
  const reason = failure || (age > STALE_MS && "the server has not answered yet");
  const notice = loadedAt ? `Not up to date: ${reason}. This is how things stood at ${new Date(loadedAt).toLocaleTimeString()}.` : `Nothing can be shown: ${reason}.`;
  byId("notice").hidden = !reason;
  update(byId("notice"), [reason && document.createTextNode(notice)]);
  document.body.classList.toggle("stale", Boolean(reason));
  byId("freshness").textContent = loadedAt ? `Updated ${roughly(age)} ago` : "";
}

function signOut(message) {
  clearTimeout(timer);
  api.dropToken();
  data.clear();
  needsSignIn = true;
  failure = "";
  byId("confirm").close();
  byId("login-error").textContent = message;
  draw();
  byId("token").focus();
}

function followAddress() {
  const view = currentView();
  if (byId("filter").value !== (view.filter ?? "")) byId("filter").value = view.filter ?? "";
  isPointerDown = false;
  byId("confirm").close();
  draw();
  // The keyboard goes into a node that is opened, and back to its row when it is closed.
  if (view.node && view.node !== shownNode) {
    byId("node").scrollTop = 0;
    byId("node").focus();
  } else if (!view.node && shownNode && document.activeElement !== byId("filter")) {
    [...main.querySelectorAll("#nodes a")].find((row) => row.dataset.key === shownNode)?.focus({ preventScroll: true });
  }
  shownNode = view.node;
  if (!needsSignIn) refresh();
}

function search() {
  const address = link({ filter: byId("filter").value, page: "", ...(getComputedStyle(byId("fleet")).visibility === "hidden" && { node: "" }) });
  // One search is one step in the history, however many keys it takes.
  if (currentView().filter) location.replace(address);
  else location.assign(address);
}

function askFirst({ title, consequence, button, doubt, act }) {
  const name = currentView().node;
  byId("confirm-title").textContent = `${title} ${name}?`;
  byId("confirm-consequence").textContent = consequence;
  byId("confirm-error").textContent = "";
  byId("confirm-yes").textContent = button;
  byId("confirm-yes").onclick = async () => {
    try {
      await act(name);
      byId("confirm").close();
    } catch (error) {
      byId("confirm-error").textContent = `${doubt}: ${error.message}.`;
    }
    refresh();
  };
  byId("confirm").showModal();
}

/** Over plain HTTP a page has no clipboard of its own, but may still copy a selection. */
function copyCommand() {
  getSelection().selectAllChildren(byId("command"));
  document.execCommand("copy");
}

let typingTimer;
byId("filter").oninput = () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(search, TYPING_MS);
};
byId("login").onsubmit = (event) => {
  event.preventDefault();
  const isPossible = api.keepToken(byId("token").value);
  byId("token").value = "";
  byId("login-error").textContent = isPossible ? "" : "This is no token: it has a space, or a character beyond ASCII.";
  if (isPossible) refresh();
};
byId("sign-out").onclick = () => signOut("");
byId("confirm-cancel").onclick = () => byId("confirm").close();
main.onclick = (event) => {
  const action = event.target.closest("[data-action]")?.dataset.action;
  if (action in QUESTIONS) askFirst(QUESTIONS[action]);
  if (action === "copy") copyCommand();
};
main.onpointerdown = () => (isPointerDown = true);
// The click comes right after the release, so the page has to stay as it is a moment longer.
for (const release of ["pointerup", "pointercancel", "contextmenu", "dragend", "blur"]) {
  addEventListener(release, () => setTimeout(() => (isPointerDown = false)));
}
onkeydown = (event) => {
  if (event.target.matches("input") || byId("confirm").open || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape" && currentView().node) location.assign(nodeLink(""));
  if (event.key === "/") {
    event.preventDefault();
    byId("filter").focus();
  }
};
onhashchange = followAddress;
document.onvisibilitychange = () => document.hidden || needsSignIn || refresh();
setInterval(draw, 1000);
followAddress();
