R"js(
// The memory chart and the traffic matrix.

const MEMORY_HEIGHT = 130;
const peak = largest(run.ranks, (rank) => rank.peak);
const budget = largest(run.ranks, (rank) => rank.budget);
const showsBudget = budget < 2 * peak;

function drawMemory() {
  const pen = clearedPen(byId("memory"), MEMORY_HEIGHT + AXIS);
  const top = Math.max(showsBudget ? budget : 0, peak, 4096);
  const yOf = (bytes) => MEMORY_HEIGHT - 1 - (bytes / top) * (MEMORY_HEIGHT - 9);
  const unit = 1024 ** Math.floor(Math.log2(top / 4) / 10);
  const step = roundStep(top / 4 / unit) * unit;
  for (let bytes = 0; bytes <= top; bytes += step) {
    fill(pen, theme("rule"), LEFT, Math.round(yOf(bytes)), plotWidth, 1);
    label(pen, showBytes(bytes), LEFT - 8, yOf(bytes), "right");
  }
  openPlot(pen, MEMORY_HEIGHT);
  for (const rank of run.ranks) {
    let level = 0;
    pen.strokeStyle = pen.fillStyle = rank.colour;
    pen.beginPath();
    pen.moveTo(xOf(0), yOf(0));
    for (const [time, bytes] of [...rank.memory, [wholeRun, 0]]) {
      pen.lineTo(xOf(time), yOf(level));
      pen.lineTo(xOf(time), yOf((level = bytes)));
    }
    pen.globalAlpha = Math.max(0.2 / run.ranks.length, 0.004);
    pen.fill();
    pen.globalAlpha = ranksHaveColours ? 1 : 0.25;
    pen.stroke();
  }
  pen.globalAlpha = 1;
  if (showsBudget) {
    fill(pen, theme("ink"), LEFT, Math.round(yOf(budget)), plotWidth, 1);
    label(pen, "budget", LEFT + 4, yOf(budget) + 9, "left");
  }
  drawSelection(pen, MEMORY_HEIGHT);
}

function describeMemory(x) {
  const time = Math.max(0, timeAt(x));
  const fullest =
    run.ranks
      .map(({name, memory}) => [name, memory.filter(([from]) => from <= time).pop()?.[1] ?? 0])
      .sort((a, b) => b[1] - a[1])
      .slice(0, 8);
  return [
    `at ${showTime(time)}`, ...fullest.map(([name, bytes]) => `${name}: ${showBytes(bytes)}`)
  ].join("\n");
}

const MATRIX = {
  left: 62,
  top: 20
};
function cellSize() {
  const ranks = run.ranks.length;
  const width = Math.min(96, (byId("traffic").clientWidth - MATRIX.left) / ranks);
  return [
    width,
    Math.min(width, 44, Math.max(ranks > 16 ? 400 / ranks : 0, 200 / ranks, 18 * (ranks <= 16)))
  ];
}

function drawTraffic() {
  const [width, height] = cellSize();
  const ranks = run.ranks.length;
  const pen = clearedPen(byId("traffic"), MATRIX.top + height * ranks);
  const most = largest(run.ranks, (rank) => largest(rank.sent, ([, bytes]) => bytes));
  const gap = width > 12 ? 2 : 0;
  const labelEvery = 2 ** Math.max(0, Math.ceil(Math.log2(Math.max(14 / height, 28 / width))));
  const corner = (from, to) => [MATRIX.left + to * width, MATRIX.top + from * height];
  const [track, accent] = ["track", "accent"].map(theme);
  run.ranks.forEach((rank, from) => {
    const [x, y] = corner(from, from);
    if (from % labelEvery === 0) {
      label(pen, `from ${from}`, MATRIX.left - 8, y + height / 2, "right");
      label(
        pen, width * labelEvery > 40 ? `to ${from}` : from, x + width / 2, MATRIX.top / 2,
        "center");
    }
    fill(pen, track, MATRIX.left, y, ranks * width - gap, height - gap);
    for (const [to, bytes] of rank.sent) {
      const [left] = corner(from, to);
      pen.globalAlpha = 0.08 + (0.92 * bytes) / most;
      fill(pen, accent, left, y, width - gap, height - gap);
      pen.globalAlpha = 1;
      const ink = theme(bytes > 0.6 * most ? "card" : "ink");
      if (width > 54)
        label(pen, showBytes(bytes), left + width / 2 - 1, y + height / 2 - 1, "center", ink);
    }
  });
}

function describeTraffic(x, y) {
  const [width, height] = cellSize();
  const from = run.ranks[Math.floor((y - MATRIX.top) / height)];
  const to = Math.floor((x - MATRIX.left) / width);
  if (!from || !run.ranks[to]) return "";
  const bytes = from.sent.find(([receiver]) => receiver === to)?.[1] ?? 0;
  return `${showBytes(bytes)}\nfrom ${from.name} on ${from.host}\nto rank ${to} on ${
    run.ranks[to].host}`;
}
)js"
