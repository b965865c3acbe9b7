// Keeps the token, follows the address, and asks the coordinator for news.
import { clusterView, JOBS_AT_FIRST } from "./cluster.js";
import { el, show } from "./dom.js";
import * as format from "./format.js";
import { jobView } from "./job.js";
import { badge, empty } from "./parts.js";

const REFRESH_MS = 1000;
const PATIENCE_MS = 8000;

const choices = { filter: "", shownJobs: JOBS_AT_FIRST };
let place = {}; // The job and stage in the address.
let report = null; // The latest for that place.
let connection = "connecting";
let heardAt = null;
let asking = null;
let timer = null;

// A cookie would also go to every other port of this host. Session storage is for this origin and this tab.
const token = () => sessionStorage.getItem("token");
const keepToken = (text) =>
  sessionStorage.setItem(
    "token",
    text
      .trim()
      .replace(/^.*#token=/, "")
      .replace(/[^!-~]/g, "?"),
  );

function signInView() {
  return el(
    "form.card",
    { id: "sign-in" },
    el("h1", "This page needs its token"),
    el(
      "p.quiet",
      "Paste the link from the file ",
      el("code", "http-link"),
      " in the coordinator's state folder. The coordinator says where that is when it starts.",
    ),
    el("input", {
      name: "token",
      type: "password",
      placeholder: "Link or token",
      "aria-label": "Link or token",
      required: "",
    }),
    el("button", "Open"),
    token() && el("p.error", { role: "alert" }, "The coordinator does not accept that token."),
  );
}

function view() {
  if (connection === "locked") return signInView();
  if (report) return place.job ? jobView(report, place) : clusterView(report, choices);
  return el("div.card", { id: "waiting" }, empty(connection === "offline" ? "Nothing to show" : "Loading…"));
}

function notice() {
  const age = report ? ` This is how things stood at ${format.timeOfDay(heardAt)}.` : "";
  return el("p", el("strong", "The coordinator is not answering."), `${age} The page will catch up when it is back.`);
}

function render() {
  document.title = place.job ? `Job ${place.job} · nohassle` : "nohassle";
  document.body.dataset.connection = connection;
  show(document.getElementById("connection"), badge(connection));
  show(document.getElementById("notice"), connection === "offline" && notice());
  show(document.querySelector("main"), view());
}

/** Gives the state of the connection, and a report if that is "live". */
async function ask(controller) {
  if (!token()) return ["locked"];
  const deadline = setTimeout(() => controller.abort(), PATIENCE_MS);
  try {
    const options = { headers: { Authorization: `Bearer ${token()}` }, signal: controller.signal };
    const response = await fetch(place.job ? `api/jobs/${place.job}` : "api/cluster", options);
    if (response.ok) return ["live", await response.json()];
    return [response.status === 401 ? "locked" : "offline"];
  } catch {
    return ["offline"];
  } finally {
    clearTimeout(deadline);
  }
}

async function refresh() {
  clearTimeout(timer);
  asking?.abort();
  const mine = (asking = new AbortController());
  const [state, news] = await ask(mine);
  if (asking !== mine) return;
  connection = state;
  if (news) [report, heardAt] = [news, Date.now()];
  if (state !== "locked" && !document.hidden) timer = setTimeout(refresh, REFRESH_MS);
  render();
}

async function followAddress() {
  if (location.hash.startsWith("#token=")) {
    keepToken(location.hash);
    history.replaceState(null, "", "#/");
  }
  const [, job, stage] = location.hash.match(/^#\/jobs\/(\d{1,18})(?:\/stages\/(\d+))?$/) ?? [];
  if (job !== place.job) report = null;
  place = { job, stage };
  render();
  await refresh();
  document.querySelector(".stage[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
}

addEventListener("hashchange", followAddress);
addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(event.target.elements.token.value);
  refresh();
});
addEventListener("input", ({ target }) => {
  if (target.id !== "filter") return;
  Object.assign(choices, { filter: target.value, shownJobs: JOBS_AT_FIRST });
  render();
});
addEventListener("click", ({ target }) => {
  if (target.id !== "more") return;
  choices.shownJobs *= 4;
  render();
});
followAddress();
