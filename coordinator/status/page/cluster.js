// The first view: jobs and workers.
import { el } from "./dom.js";
import * as format from "./format.js";
import { badge, bar, empty, figures, jobLink, jobName, section, table } from "./parts.js";

export const JOBS_AT_FIRST = 15;

const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);
const twoLines = (first, second) => [first, el("div.clip.quiet", { title: second }, second)];

function summary({ workers, jobs, now_ms, started_ms, version }) {
  const alive = workers.filter((worker) => worker.state === "alive");
  const inState = (state) => jobs.filter((job) => job.state === state).length;
  return figures(
    ["Jobs running", format.count(inState("running")), `${inState("done")} done, ${inState("failed")} failed`],
    ["Workers", format.count(alive.length), `${format.bytes(sum(alive, "memory_bytes"))} of memory`],
    ["Busy slots", format.count(sum(alive, "running")), `of ${format.count(sum(alive, "slots"))}`],
    ["Up for", format.duration(Math.max(0, now_ms - started_ms)), `version ${version}`],
  );
}

function jobCell(job) {
  const link = el("a.clip.name", { href: jobLink(job), title: job.name }, jobName(job));
  const origin = [job.app, [job.user, job.host].filter(Boolean).join("@")].filter(Boolean).join(" · ");
  return twoLines(link, job.state === "failed" && job.error ? job.error.message.slice(0, 300) : origin);
}

function stateCell(job) {
  if (job.state !== "running") return badge(job.state);
  return el("div.meter", bar(job.fraction, job.state), el("span", format.percent(job.fraction)));
}

const jobColumns = (now) => [
  { title: "Id", style: "quiet", cell: (job) => job.id },
  { title: "Job", style: "fill", cell: jobCell },
  { title: "State", cell: stateCell },
  { title: "Started", style: "number minor", cell: (job) => format.moment(job.started_ms, now) },
  { title: "Time", style: "number", cell: (job) => format.duration(format.elapsed(job, now)) },
  { title: "Read", style: "number minor", cell: (job) => format.bytes(job.input_bytes) },
  { title: "Rows out", style: "number minor", cell: (job) => format.count(job.output_rows) },
  {
    title: "Spilled",
    style: "number minor",
    cell: (job) => (job.spilled_bytes ? format.bytes(job.spilled_bytes) : "–"),
  },
];

function matches(job, filter) {
  const text = [job.id, job.name, job.app, job.user, job.host, job.state, job.error?.message].join(" ").toLowerCase();
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

function jobList({ jobs, now_ms }, { filter, shownJobs }) {
  if (!jobs.length) return empty("No jobs yet", "Try ", el("code", "nhctl sql --coordinator URL 'select 1'"));
  const isRunning = (job) => Number(job.state === "running");
  const found = jobs.filter((job) => matches(job, filter)).sort((a, b) => isRunning(b) - isRunning(a) || b.id - a.id);
  if (!found.length) return empty("No job matches", "The filter looks at ids, names, users, hosts, states and errors.");
  return [
    table(jobColumns(now_ms), found.slice(0, shownJobs)),
    found.length > shownJobs &&
      el("button", { id: "more" }, `Show more (${format.count(found.length - shownJobs)} left)`),
  ];
}

function workerCell(worker, now) {
  const story = worker.lost_ms
    ? `${worker.fate}, ${format.moment(worker.lost_ms, now)}`
    : `process ${worker.pid}, joined ${format.moment(worker.joined_ms, now)}`;
  return twoLines(el("div.clip.name", { title: worker.host }, worker.host), story);
}

function slotsCell({ state, running, slots }) {
  return state === "alive" && el("div.meter", bar(running / slots, "running"), el("span", `${running} / ${slots}`));
}

function workerList({ workers, now_ms }) {
  if (!workers.length) return empty("No workers yet", "Start one with ", el("code", "nh-worker --coordinator URL"));
  const columns = [
    { title: "Id", style: "quiet minor", cell: (worker) => el("code", worker.id) },
    { title: "Host", style: "fill", cell: (worker) => workerCell(worker, now_ms) },
    { title: "State", cell: (worker) => badge(worker.state) },
    { title: "Busy slots", cell: slotsCell },
    { title: "Tasks done", style: "number minor", cell: (worker) => format.count(worker.tasks_done) },
    { title: "Memory", style: "number minor", cell: (worker) => format.bytes(worker.memory_bytes) },
  ];
  const lost = workers.filter((worker) => worker.lost_ms).sort((a, b) => b.lost_ms - a.lost_ms);
  return table(columns, [...workers.filter((worker) => !worker.lost_ms), ...lost]);
}

export function clusterView(report, choices) {
  const filter = {
    id: "filter",
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter jobs",
    value: choices.filter,
  };
  return el(
    "div.view",
    { id: "cluster" },
    el("div.card", summary(report)),
    section("jobs", "Jobs", report.jobs.length > 0 && el("input", filter), jobList(report, choices)),
    section("workers", "Workers", null, workerList(report)),
  );
}
