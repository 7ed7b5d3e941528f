// Keeps each element that has `data-live` and an id the same as the server would draw it now.

import { update } from "./morph.js";

const PAUSE_MS = 2000;
const TIMEOUT_MS = 15000;
const NO_ANSWER = "The dashboard's server does not answer.";
const LOGGED_OUT = "Your login has ended. Reload the page to log in again.";

const toggle = document.getElementById("live");
const warning = document.getElementById("stale");
const regions = () => [...document.querySelectorAll("[data-live]:not([data-live] *)")];
let paused = false;
let problem = "";
let freshAt = new Date();

// A refused form comes back under the address that it was posted to, which cannot be reloaded.
const address = document.body.dataset.address;
if (address) history.replaceState(null, "", address);

if (regions().length) {
  toggle.hidden = false;
  toggle.addEventListener("click", () => {
    if (isSelecting()) getSelection().removeAllRanges();
    else paused = !paused;
    show();
  });
  document.addEventListener("selectionchange", show);
  show();
  setTimeout(tick, PAUSE_MS);
}

async function tick() {
  if (!paused && !isSelecting() && !document.hidden) {
    try {
      const page = await fetchPage();
      if (!paused && !isSelecting()) {
        for (const region of regions()) update(region, page.getElementById(region.id));
        freshAt = new Date();
      }
      problem = "";
    } catch (error) {
      problem = error instanceof Refused ? error.message : NO_ANSWER;
    }
    show();
  }
  setTimeout(tick, PAUSE_MS);
}

class Refused extends Error {}

async function fetchPage() {
  // Not `location.href`: fetch refuses an address that holds a password.
  const response = await fetch(location.origin + location.pathname + location.search, {
    headers: { "Queuety-Live": "1" },
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const { status } = response;
  if (response.type === "opaqueredirect" || status === 401) throw new Refused(LOGGED_OUT);
  if (status === 403) throw new Refused("You are no longer allowed to see this page.");
  if (status === 202) throw new Refused("The server is still counting.");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const isOurs = page.getElementById("stale");
  if (response.ok && isOurs) return page;
  if (isOurs) throw new Refused(page.getElementById("message")?.textContent ?? `The server answered ${status}.`);
  // Something in front of the dashboard has answered: a login form, or a proxy.
  throw new Refused(response.ok ? LOGGED_OUT : `${NO_ANSWER} Its proxy answered ${status}.`);
}

function show() {
  const selecting = isSelecting();
  const label = paused || selecting ? "Paused" : problem ? "Stale" : "Live";
  const text = problem && `${problem} This page is as of ${freshAt.toLocaleTimeString()}.`;
  if (toggle.textContent !== label) toggle.textContent = label;
  toggle.className = `quiet ${{ Paused: "", Stale: "failed", Live: "done" }[label]}`;
  toggle.title = selecting ? "Paused while text is selected" : "Pause or resume refreshing";
  warning.hidden = !problem;
  if (warning.textContent !== text) warning.textContent = text;
}

// A refresh could change the text that someone is about to copy.
function isSelecting() {
  const selection = getSelection();
  return !selection.isCollapsed && regions().some((region) => selection.getRangeAt(0).intersectsNode(region));
}
