// When each attempt ran, and on which worker.
import { el } from "./dom.js";
import * as format from "./format.js";
import { stageColour } from "./parts.js";

const TROUBLES = ["failed", "lost", "stopped"];
const ROUND_STEPS_MS = [
  ...[0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400].map((seconds) => seconds * 1000),
];
const MOST_TICKS = 6;
const HEIGHT = 240;

/** Gives each worker as many lanes as it had attempts at once. */
function pack(attempts, now) {
  const workers = new Map();
  for (const attempt of attempts) {
    if (!workers.has(attempt.worker)) workers.set(attempt.worker, []);
    const lanes = workers.get(attempt.worker);
    const free = lanes.find((lane) => (lane.at(-1).ended_ms ?? now) <= attempt.started_ms);
    if (free) free.push(attempt);
    else lanes.push([attempt]);
  }
  return [...workers].sort(([a], [b]) => a.localeCompare(b));
}

/** Ticks count from the start of the job. */
function ticks(from, to, origin) {
  const least = (to - from) / MOST_TICKS;
  const step = ROUND_STEPS_MS.find((length) => length >= least) ?? least;
  const first = Math.ceil((from - origin) / step);
  const offsets = Array.from({ length: MOST_TICKS + 1 }, (_, i) => (first + i) * step);
  return offsets.filter((offset) => origin + offset < to - (to - from) / 20);
}

function block(attempt, lane, { x, pitch, now }) {
  const time = format.elapsed(attempt, now);
  const left = x(attempt.started_ms);
  const shape = {
    class: TROUBLES.includes(attempt.state) ? attempt.state : stageColour(attempt.stage),
    x: `${left.toFixed(2)}%`,
    width: `${Math.max(x(attempt.started_ms + time) - left, 0.15).toFixed(2)}%`,
    y: lane * pitch,
    height: Math.ceil(pitch * 0.8),
  };
  const story = `Stage ${attempt.stage}, task ${attempt.task}: ${attempt.state}, ${format.duration(time)}`;
  return el("rect", shape, el("title", story));
}

function workerRow(id, lanes, workers, scale) {
  const host = workers.find((worker) => worker.id === id)?.host ?? "";
  return el(
    "div.row",
    el("div.clip", { title: `${host} ${id}` }, el("code", id), " ", el("span.quiet", host)),
    el(
      "svg",
      { height: lanes.length * scale.pitch },
      lanes.map((lane, i) => lane.map((one) => block(one, i, scale))),
    ),
  );
}

export function legend(attempts) {
  const seen = TROUBLES.filter((state) => attempts.some((attempt) => attempt.state === state));
  return seen.map((state) => el("span.key", { class: state }, state));
}

export function timeline({ job, workers, now_ms }, attempts) {
  const now = job.ended_ms ?? now_ms;
  const isWhole = attempts.length === job.attempts.length && !job.attempts_left_out;
  const from = isWhole ? job.started_ms : Math.min(...attempts.map((attempt) => attempt.started_ms));
  const to = Math.max(from + 1, ...attempts.map((attempt) => attempt.ended_ms ?? now));
  const rows = pack(attempts, now);
  const laneCount = rows.reduce((total, [, lanes]) => total + lanes.length, 0);
  const x = (ms) => ((ms - from) / (to - from)) * 100;
  const scale = { x, now, pitch: Math.max(3, Math.min(20, Math.floor(HEIGHT / laneCount))) };
  const tick = (offset) => el("span", { style: `left: ${x(job.started_ms + offset)}%` }, format.duration(offset));
  return el(
    "div.timeline",
    {
      role: "img",
      "aria-label": `${format.plural(attempts.length, "attempt")} on ${format.plural(rows.length, "worker")}`,
    },
    el("div.axis", ticks(from, to, job.started_ms).map(tick)),
    rows.map(([id, lanes]) => workerRow(id, lanes, workers, scale)),
  );
}
