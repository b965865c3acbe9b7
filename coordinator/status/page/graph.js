// A job's stages as a graph, in which rows flow from left to right.
import { el } from "./dom.js";
import * as format from "./format.js";
import { bar, jobLink, stageColour, stageState } from "./parts.js";

const FULL = { width: 216, height: 112, gapX: 44, gapY: 16 };
const COMPACT = { width: 176, height: 46, gapX: 32, gapY: 8 };
const MOST_FULL_STAGES = 12;
const MOST_CURVES = 4; // More edges than this into one stage share a line.

/** Each stage stands just left of its first reader. Stages read only earlier ones, so one pass back will do. */
function makeNodes(stages) {
  const nodes = stages.map((stage) => ({ stage, depth: 0, inputs: [], passes: [] }));
  for (const node of [...nodes].reverse()) {
    for (const input of node.stage.inputs) nodes[input - 1].depth = Math.max(nodes[input - 1].depth, node.depth + 1);
  }
  // An edge that skips columns gets a node with no stage in each, so that it never runs behind a box.
  const reach = (source, depth) =>
    depth === source.depth ? source : (source.passes[depth] ??= { depth, source, inputs: [reach(source, depth + 1)] });
  for (const node of nodes) node.inputs = node.stage.inputs.map((input) => reach(nodes[input - 1], node.depth + 1));
  return nodes;
}

/** Walking back from the last stage keeps each branch together. */
function makeColumns(nodes) {
  const columns = [];
  const seen = new Set();
  const visit = (node) => {
    if (seen.has(node)) return;
    seen.add(node);
    (columns[node.depth] ??= []).push(node);
    node.inputs.forEach(visit);
  };
  [...nodes].reverse().forEach(visit);
  return columns.reverse();
}

/** Gives each node its left edge and its middle. It is level with its first few inputs if there is room. */
function place(columns, size) {
  let height = 0;
  columns.forEach((column, index) => {
    let top = 0;
    for (const node of column) {
      const half = node.stage ? size.height / 2 : 0;
      const levels = node.inputs.slice(0, MOST_CURVES).map((input) => input.y);
      node.x = index * (size.width + size.gapX);
      node.y = Math.max(top + half, levels.length ? (Math.min(...levels) + Math.max(...levels)) / 2 : 0);
      top = node.y + half + size.gapY;
    }
    height = Math.max(height, top - size.gapY);
  });
  return { width: columns.length * (size.width + size.gapX) - size.gapX, height };
}

function edge(from, to, size) {
  const start = from.x + size.width;
  const bend = start + size.gapX / 2;
  const end = to.stage ? "m-5 -4l5 4l-5 4" : `h${size.width}`;
  const middle =
    to.inputs.length > MOST_CURVES ? `H${bend}V${to.y}` : `C${bend} ${from.y} ${bend} ${to.y} ${to.x - 6} ${to.y}`;
  return el("path", { d: `M${start} ${from.y}${middle}H${to.x}${end}` });
}

function facts(stage, state, now) {
  const pair = (left, right) => el("div.pair", el("span.clip", left), el("span", right));
  if (!stage.started_ms) return pair(state === "waiting" ? "Waiting" : "Not run", "");
  return [
    pair(
      `${format.count(stage.tasks_done)} of ${format.plural(stage.task_count, "task")}`,
      format.duration(format.elapsed(stage, now)),
    ),
    pair(format.plural(stage.output_rows, "row"), format.bytes(stage.output_bytes)),
    pair(
      stage.spilled_bytes ? el("span.warning", `${format.bytes(stage.spilled_bytes)} spilled`) : "No spill",
      stage.retries > 0 && el("span.warning", `${format.count(stage.retries)} failed`),
    ),
  ];
}

/** A second click on the chosen stage lets go of it. */
function linkTo(job, stage, chosen) {
  const state = stageState(job, stage);
  return {
    class: state,
    href: jobLink(job, stage !== chosen && stage.stage),
    title: `Stage ${stage.stage}: ${stage.label} (${state})`,
    "aria-current": stage === chosen && "true",
  };
}

function box({ stage, x, y }, size, { job, now_ms }, chosen) {
  const link = linkTo(job, stage, chosen);
  const style = `left: ${x}px; top: ${y - size.height / 2}px; width: ${size.width}px; height: ${size.height}px`;
  return el(
    "a.stage",
    { ...link, style },
    el("div.label", el("b", { class: stageColour(stage.stage) }, stage.stage), el("span.clip", stage.label)),
    bar(stage.fraction, link.class),
    size === FULL && facts(stage, link.class, now_ms),
  );
}

export function graph(report, chosen) {
  const { job } = report;
  const size = job.stages.length > MOST_FULL_STAGES ? COMPACT : FULL;
  const nodes = makeNodes(job.stages);
  const columns = makeColumns(nodes);
  const extent = place(columns, size);
  const edges = columns.flat().map((node) => node.inputs.map((input) => edge(input, node, size)));
  return [
    size === COMPACT &&
      el(
        "nav.strip",
        job.stages.map((stage) => el("a", linkTo(job, stage, chosen), stage.stage)),
      ),
    el(
      "div.graph",
      el(
        "div",
        el("svg", extent, edges),
        nodes.map((node) => box(node, size, report, chosen)),
      ),
    ),
  ];
}
