R"js(
// The summary, the legend and the tables.

const MOST_ROWS = 1024;
const busyTime = sum(run.ranks, (rank) => rank.tasks.time);
const pathTime = sum(run.activities, (activity) => activity.path.time);
const traffic = sum(run.ranks, (rank) => rank.bytesSent);
const spilled = sum(run.ranks, (rank) => rank.spills.amount);
const faint = (text) => element("span", {className: "faint"}, text);

/** Each row is a list of cells, and a cell is a text, an element, or a list of those. */
function showTable(id, headings, rows) {
  const rowOf = (tag, cells) =>
    element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
  const body = rows.slice(0, MOST_ROWS).map((cells) => rowOf("td", cells));
  for (const row of body) row.firstChild.title = row.firstChild.textContent;
  if (rows.length > MOST_ROWS)
    body.push(rowOf("td", [faint(`and ${showCount(rows.length - MOST_ROWS)} more`)]));
  byId(id).append(
    rows.length > 0 ? element("table", {}, rowOf("th", headings), ...body) : faint("No task ran."));
}

/** A group's time beside the longest group's, in its members' colours. */
function barOf(group, longest, which) {
  const parts =
    groupActivities(group.members, (activity) => activity.colour, which).map(({key, time}) => {
      const part = painted("", key);
      part.style.width = `${(100 * time) / longest.time}%`;
      return part;
    });
  return element("div", {className: "bar"}, ...parts);
}

function showGroups(id, heading, keyOf, nameOf, which = "all") {
  const groups = groupActivities(run.activities, keyOf, which).filter((group) => group.key !== "");
  const whole = which === "all" ? busyTime : pathTime;
  const rows = groups.map((group) => [
    nameOf(group.members[0], group),
    barOf(group, groups[0], which),
    showTime(group.time),
    showShare(group.time, whole),
    showCount(group.count),
    showRate(group.amount, group.time),
  ]);
  showTable(id, [heading, "", "time", "share", "tasks", "GFLOP/s"], rows);
}

function showSummary() {
  const files = new Set(run.activities.map((activity) => activity.file).filter(Boolean));
  const hosts = new Set(run.ranks.map((rank) => rank.host));
  const job = [...files].slice(0, 3).map((file) => file.split("/").pop()).join(", ");
  byId("job").textContent = job === "-e" ? "A job given with -e" : job || "A session";
  if (job) document.title = `${job} · Tegula report`;
  const figures = [
    ["time", showTime(run.length)],
    [`ranks, on ${counted(hosts.size, "host")}`, showCount(run.ranks.length)],
    ["tasks", showCount(sum(run.ranks, (rank) => rank.tasks.count))],
    ["threads busy", showShare(busyTime, run.length * sum(run.ranks, (rank) => rank.threads))],
    ["critical path", showTime(pathTime)],
    ["peak per rank", showBytes(peak)],
    ["traffic", showBytes(traffic)],
    ...(spilled > 0 ? [["spilled", showBytes(spilled)]] : []),
  ];
  for (const [name, value] of figures) {
    byId("summary").append(element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  }
}

function showNotes() {
  const note = (text) => byId("notes").append(element("p", {}, text));
  if (run.failed > 0)
    note(`${counted(run.failed, "task")} failed. Tasks that needed their results did not run.`);
  if (run.mergedEvents > 0) {
    note(
      `After the first ${showCount(run.keptEvents)} events, ${
        showCount(run.mergedEvents)} more were ` +
      "merged by op. The critical path covers only the first; all totals are whole.");
  }
  byId("memory-hint").textContent =
    `Tiles and scratch, a line for each rank. The budget is ${showBytes(budget)}.`;
  byId("traffic-hint").textContent =
    traffic > 0 ? "Tiles and their handshakes." : "No tile left its rank.";
  const steps = sum(run.activities, (activity) => activity.path.count);
  byId("path-hint").textContent = `The longest chain of tasks that need each other: ` +
    `${counted(steps, "task")}, ${showShare(pathTime, run.length)} of the run.`;
}

function showLegend() {
  const entries = kinds.slice(0, PALETTE.length).map(({key, colour}) => [key, colour]);
  if (kinds.length > PALETTE.length) entries.push(["other ops", OTHER_COLOUR]);
  if (strips.includes(LANE.network)) entries.push(["transfers", "var(--network)"]);
  if (strips.includes(LANE.disk)) entries.push(["spills", "var(--disk)"]);
  const entry = (name, colour, shape) =>
    element("span", {}, painted(`swatch ${shape}`, colour), name);
  byId("legend").append(
    ...entries.map(([name, colour]) => entry(name, colour, "square")),
    entry("critical path", "var(--ink)", "line"));
  if (ranksHaveColours)
    byId("memory-legend").append(...run.ranks.map(({name, colour}) => entry(name, colour, "line")));
  if (run.ranks.some(
        (rank) => rank.boxes.some((box) => box.count > 1 && !strips.includes(box.lane)))) {
    byId("legend").append(
      faint("Short tasks are drawn in runs, as tall as their thread was busy."));
  }
}

const codeOf = ({line, text}) =>
  (line > 0 ? [faint(`line ${line}\u2002`), element("code", {}, text)] : []);

showSummary();
showNotes();
showLegend();
showGroups("ops", "op", ({op}) => op, ({op}, {members}) => {
  const kernels = groupActivities(members, ({kernel}) => kernel).map(({key}) => key);
  return [op, faint(kernels.join() === op ? "" : `\u2002${kernels.join(", ")}`)];
});
showGroups(
  "path", "op and line", ({title, place}) => `${title} ${place}`,
  (activity) => [`${activity.title}\u2003`, ...codeOf(activity)], "path");
showGroups("lines", "line", ({place, text}) => place && `${place} ${text}`, codeOf);
byId("lines-section").hidden = !run.activities.some(({line}) => line > 0);
const rankRows = run.ranks.map((rank, number) => [
  [String(number), faint(`\u2002${rank.host}`)],
  showCount(rank.tasks.count),
  showShare(rank.tasks.time, run.length * rank.threads),
  showBytes(rank.peak),
  showBytes(rank.bytesSent),
  showBytes(rank.spills.amount),
]);
showTable("ranks", ["rank", "tasks", "busy", "peak", "sent", "spilled"], rankRows);
drawAll();
)js"
