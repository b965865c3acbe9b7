// The view of one job.
import { el } from "./dom.js";
import * as format from "./format.js";
import { graph } from "./graph.js";
import { badge, bar, empty, figures, jobLink, jobName, section, stageState } from "./parts.js";
import { legend, timeline } from "./timeline.js";

const leftOut = (n, noun) => n > 0 && el("span", `${format.plural(n, noun)} not kept`);
const text = (content) => el("pre", { tabindex: 0 }, content);

/** Of a job or a stage. A job's bytes include those that its stages pass to each other. */
function workFigures(work, now) {
  return figures(
    ["Time", format.duration(format.elapsed(work, now))],
    ["Task time", format.duration(work.task_ms)],
    ["Read", format.bytes(work.input_bytes)],
    ["Rows out", format.count(work.output_rows)],
    [work.stages ? "Output of all stages" : "Bytes out", format.bytes(work.output_bytes)],
    ["Spilled", format.bytes(work.spilled_bytes)],
  );
}

function headline({ job, now_ms }) {
  const origin = [job.app, job.user && `by ${job.user}`, job.host && `from ${job.host}`];
  const started = `started ${format.moment(job.started_ms, now_ms)}`;
  return el(
    "div.headline",
    el("nav.quiet", el("a", { href: "#/" }, "Jobs"), ` / ${job.id}`, badge(job.state)),
    el("h1", { class: job.name.length > 80 && "long" }, jobName(job)),
    el("p.quiet", [...origin, started].filter(Boolean).join(" · ")),
    job.state === "running" && el("div.meter", bar(job.fraction, job.state), el("span", format.percent(job.fraction))),
  );
}

function errorCard({ state, error }) {
  return (
    error && el("div.card.problem", { id: "error", class: state }, el("strong", error.condition), text(error.message))
  );
}

function stageDetails({ job, now_ms }, stage) {
  const counts = [
    stage.task_count > 0 && `${format.count(stage.tasks_done)} of ${format.plural(stage.task_count, "task")} done`,
    stage.tasks_running > 0 && `${format.count(stage.tasks_running)} running`,
    stage.retries > 0 && `${format.count(stage.retries)} failed`,
  ];
  return el(
    "div.details",
    el(
      "div.heading",
      el("h3", `Stage ${stage.stage}: ${stage.label}`, badge(stageState(job, stage))),
      el("div.aside", counts.filter(Boolean).join(" · "), el("a", { href: jobLink(job) }, "Close")),
    ),
    workFigures(stage, now_ms),
    text(stage.plan),
  );
}

function stagesSection(report, chosen) {
  const { stages, statements } = report.job;
  if (!stages.length) {
    const reason = statements.length
      ? "The warehouse does all of this job's work."
      : "Nothing was sent to the workers.";
    return section("stages", "Stages", null, empty("No stages", reason));
  }
  const hint = !chosen && "Choose a stage for its plan and its tasks";
  return section("stages", "Stages", hint, graph(report, chosen), chosen && stageDetails(report, chosen));
}

function tasksSection(report, chosen) {
  const { job } = report;
  const attempts = job.attempts.filter((attempt) => !chosen || attempt.stage === chosen.stage);
  const gaps =
    job.attempts_left_out > 0 && `; ${format.count(job.attempts_left_out)} more were not kept, which leaves gaps`;
  const aside = [legend(attempts), el("span", format.plural(attempts.length, "attempt"), gaps)];
  const reason = job.attempts_left_out ? "A job keeps only so many attempts." : "None has started.";
  const content = attempts.length ? timeline(report, attempts) : empty("No tasks", reason);
  return section("tasks", chosen ? `Tasks of stage ${chosen.stage}` : "Tasks", aside, content);
}

function sqlSection(job) {
  return section("sql", "SQL pushed down", leftOut(job.statements_left_out, "statement"), job.statements.map(text));
}

function logSection(job) {
  const line = ({ time_ms, level, text }) =>
    el("li", { class: level }, el("time", format.timeOfDay(time_ms)), el("span.level", level), el("span.text", text));
  const content = job.log.length
    ? el("div.log", { tabindex: 0 }, el("ol", job.log.map(line)))
    : empty("Nothing logged");
  return section("log", "Log", leftOut(job.log_left_out, "line"), content);
}

export function jobView(report, place) {
  const { job } = report;
  if (!job) {
    const back = el("a", { href: "#/" }, "See all jobs");
    return el(
      "div.card",
      { id: "missing" },
      empty(`There is no job ${place.job}`, "Old jobs leave the history. ", back),
    );
  }
  const chosen = job.stages[place.stage - 1];
  return el(
    "div.view",
    { id: `job-${job.id}` },
    headline(report),
    errorCard(job),
    el("div.card", { id: "totals" }, workFigures(job, report.now_ms)),
    stagesSection(report, chosen),
    job.stages.length > 0 && tasksSection(report, chosen),
    job.statements.length > 0 && sqlSection(job),
    logSection(job),
  );
}
