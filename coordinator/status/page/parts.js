// The small pieces that several views share.
import { el } from "./dom.js";

export const jobLink = (job, stage) => `#/jobs/${job.id}${stage ? `/stages/${stage}` : ""}`;
export const jobName = (job) => job.name || job.app || "Unnamed job";

export const badge = (state) => el("span.badge", { class: state }, state);
export const empty = (headline, ...advice) => el("div.empty", el("strong", headline), el("p", advice));

export function bar(fraction, state) {
  const value = Math.floor(Math.min(fraction, 1) * 100);
  const attributes = { class: state, role: "progressbar", "aria-label": "Progress", "aria-valuenow": value };
  return el("div.bar", attributes, el("i", { style: `width: ${value}%` }));
}

/** Each figure is [label, value, note]. */
export function figures(...list) {
  const figure = ([label, value, note]) => el("div", el("dt", label), el("dd", value, note && el("small", note)));
  return el("dl.figures", list.map(figure));
}

export function section(id, title, aside, ...content) {
  return el("section", { id }, el("div.heading", el("h2", title), el("div.aside", aside)), el("div.card", content));
}

/** Each column is {title, style, cell(row)}, where the style is a list of classes. */
export function table(columns, rows) {
  const head = el(
    "tr",
    columns.map(({ title, style }) => el("th", { class: style, scope: "col" }, title)),
  );
  const line = (row) =>
    el(
      "tr",
      columns.map(({ style, cell }) => el("td", { class: style }, cell(row))),
    );
  return el("table", el("thead", head), el("tbody", rows.map(line)));
}

/** A job may get over a failed attempt, so a stage has failed only if its job has. */
export function stageState(job, stage) {
  const isDone = stage.started_ms && stage.fraction >= 1 && !stage.tasks_running;
  if (isDone || job.state === "done") return "done";
  if (job.state === "running") return stage.started_ms ? "running" : "waiting";
  const hasFailed = job.attempts.some((attempt) => attempt.stage === stage.stage && attempt.state === "failed");
  if (job.state === "failed" && hasFailed) return "failed";
  return stage.started_ms ? "stopped" : "skipped";
}

export const stageColour = (number) => `hue-${(number - 1) % 6}`;
