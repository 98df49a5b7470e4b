R"js(
"use strict";
// The run's data, and how its figures are worded. Text from the run goes into text nodes only.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const LANE = {
  allThreads: -1,
  network: -2,
  disk: -3
};

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const largest = (items, of) => items.reduce((most, item) => Math.max(most, of(item)), 0);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function painted(className, colour) {
  const made = element("span", {className});
  made.style.background = colour;
  return made;
}

function inUnits(value, base, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; ++unit) value /= base;
  return `${Number(value.toPrecision(value >= 999.5 ? 6 : 3))} ${units[unit]}`;
}
const showTime = (microseconds) => inUnits(microseconds, 1000, ["µs", "ms", "s"]);
const showBytes = (bytes) => inUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
const showCount = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${showCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const showShare = (part, whole) => `${whole > 0 ? Math.round((100 * part) / whole) : 0}%`;
const showRate = (flops, time) => (flops > 0 && time > 0 ? (flops / time / 1e3).toFixed(2) : "–");

/** Activities in groups of equal keys, with their `which` totals summed; the longest first. */
function groupActivities(activities, keyOf, which = "all") {
  const groups = new Map();
  for (const activity of activities) {
    const key = keyOf(activity);
    if (!groups.has(key)) groups.set(key, {key, members: [], count: 0, time: 0, amount: 0});
    const group = groups.get(key);
    group.members.push(activity);
    for (const field of ["count", "time", "amount"]) group[field] += activity[which][field];
  }
  return [...groups.values()].filter((group) => group.count > 0).sort((a, b) => b.time - a.time);
}

const PALETTE = [
  "#4c86d0", "#e8853d", "#4fae8b", "#d2607d", "#9579cf", "#d9b63c", "#4db5cc", "#a37555", "#8fb44e",
  "#d68cc8"
];
const OTHER_COLOUR = "#9aa1ad";

for (const activity of run.activities) {
  const {op, kernel, file, line} = activity;
  activity.title = op === kernel ? op : `${op} (${kernel})`;
  activity.place = line > 0 ? `${file}:${line}` : "";
}
const kinds = groupActivities(run.activities, (activity) => activity.title);
kinds.forEach((kind, position) => {
  kind.colour = PALETTE[position] ?? OTHER_COLOUR;
  for (const activity of kind.members) activity.colour = kind.colour;
});

function namedBox([lane, start, length, count, busy, amount, activity, tile]) {
  return {lane, start, length, count, busy, amount, activity: run.activities[activity], tile};
}

run.path = run.path.map(([rank, box]) => ({rank, ...namedBox(box)}));
run.path.sort((a, b) => a.start - b.start);
const ranksHaveColours = run.ranks.length <= PALETTE.length;
run.ranks.forEach((rank, number) => {
  rank.colour = PALETTE[ranksHaveColours ? number : 0];
  rank.name = `rank ${number}`;
  rank.boxes = rank.boxes.map(namedBox);
  rank.peak = largest(rank.memory, ([, bytes]) => bytes);
  rank.bytesSent = sum(rank.sent, ([, bytes]) => bytes);
});
)js"
