R"js(
// The timeline and the memory chart, which share a zoom, and the traffic matrix.

const LEFT = 72;
const RIGHT = 8;
const AXIS = 20;
const wholeRun = Math.max(run.length, 1);
const view = { from: 0, length: wholeRun, selection: null };
const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function clearedPen(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}

function fill(pen, colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

function label(pen, text, x, y, align, colour = theme("faint")) {
  Object.assign(pen, { fillStyle: colour, textAlign: align });
  pen.fillText(text, x, y);
}

let plotWidth = 1;
const xOf = (time) => LEFT + ((time - view.from) / view.length) * plotWidth;
const timeAt = (x) => view.from + ((x - LEFT) / plotWidth) * view.length;

/** 1, 2 or 5 times a power of ten, and no less than `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

/** Draws the time axis below `height`, and keeps what is drawn next inside the plot. */
function openPlot(pen, height) {
  const step = roundStep((view.length * 90) / plotWidth);
  const end = view.from + view.length;
  const [size, unit] = end >= 1e6 ? [1e6, "s"] : end >= 1e3 ? [1e3, "ms"] : [1, "µs"];
  const digits = Math.max(0, Math.ceil(-Math.log10(step / size) - 1e-9));
  for (let tick = Math.ceil(view.from / step); tick * step <= end; ++tick) {
    const x = Math.round(xOf(tick * step));
    fill(pen, theme("rule"), x, 0, 1, height + 4);
    const align = x > LEFT + plotWidth - 24 ? "right" : "center";
    label(pen, `${((tick * step) / size).toFixed(digits)} ${unit}`, x, height + 13, align);
  }
  pen.beginPath();
  pen.rect(LEFT, 0, plotWidth, height);
  pen.clip();
}

function drawSelection(pen, height) {
  if (!view.selection) return;
  const [from, to] = view.selection;
  pen.globalAlpha = 0.2;
  fill(pen, theme("ink"), from, 0, to - from, height);
}

const hasLane = (lane) => run.ranks.some((rank) => rank.boxes.some((box) => box.lane === lane));
const strips = [LANE.network, LANE.disk].filter(hasLane);
const mostThreads = largest(run.ranks, (rank) => rank.threads);
const rowHeight = Math.floor(
  Math.max(Math.min(14, 8192 / run.ranks.length), Math.min(720 / run.ranks.length, 32 + 14 * mostThreads)));
const rowGap = Math.ceil(rowHeight / 8);
const stripHeight = Math.min(5, rowHeight / 7);
const tasksHeight = rowHeight - rowGap - strips.length * stripHeight;

/** The top and the height of a lane. */
function laneOf(rank, lane) {
  const top = rank * rowHeight;
  if (lane === LANE.allThreads) return [top, tasksHeight];
  if (lane < 0) return [top + tasksHeight + (strips.indexOf(lane) + 0.25) * stripHeight, 0.75 * stripHeight];
  const height = tasksHeight / run.ranks[rank].threads;
  return [top + lane * height, height > 6 ? height - 1 : height];
}

function drawBoxes(pen, rank, number) {
  const stripColours = { [LANE.network]: theme("network"), [LANE.disk]: theme("disk") };
  for (const box of rank.boxes) {
    const left = Math.max(xOf(box.start), 0);
    const width = Math.min(xOf(box.start + box.length), LEFT + plotWidth + 1) - left;
    if (width < 0) continue;
    const [top, height] = laneOf(number, box.lane);
    const stripColour = stripColours[box.lane];
    // A run of tasks is as tall as its threads were busy.
    const threads = box.lane === LANE.allThreads ? rank.threads : 1;
    const isRun = !stripColour && box.count > 1;
    const tall = isRun ? height * Math.min(1, box.busy / threads / (box.length || 1)) : height;
    const seam = width > 4 && box.count === 1 ? 0.8 : 0;
    fill(pen, stripColour ?? box.activity.colour, left, top + height - tall, Math.max(width - seam, 0.3), tall);
    const name = stripColour || isRun || height < 13 || width < 30 ? "" : box.activity.op;
    const start = Math.max(left, LEFT) + 5;
    if (name && start + pen.measureText(name).width + 4 < left + width) {
      label(pen, name, start, top + height / 2, "left", "#fff");
    }
  }
}

function drawPath(pen) {
  const ink = theme("ink");
  let before = null;
  pen.strokeStyle = ink;
  for (const step of run.path) {
    const [top, height] = laneOf(step.rank, step.lane);
    const thickness = Math.min(3, Math.max(1.5, height / 6));
    const [left, right] = [step.start, step.start + step.length].map(xOf);
    pen.globalAlpha = 1;
    fill(pen, ink, left, top, Math.max(right - left, 0.5), thickness);
    // Links between steps that are too close to tell apart would only hide the tasks.
    if (before && right - before.left > 6) {
      pen.globalAlpha = 0.45;
      pen.beginPath();
      pen.moveTo(before.right, before.y);
      pen.lineTo(left, top + thickness / 2);
      pen.stroke();
    }
    before = { left, right, y: top + thickness / 2 };
  }
}

function drawTimeline() {
  const height = rowHeight * run.ranks.length;
  const pen = clearedPen(byId("timeline"), height + AXIS);
  plotWidth = Math.max(1, byId("timeline").clientWidth - LEFT - RIGHT);
  run.ranks.forEach((rank, number) => {
    const top = number * rowHeight;
    fill(pen, theme("track"), LEFT, top, plotWidth, tasksHeight);
    if (number % Math.ceil(12 / rowHeight) === 0) label(pen, rank.name, LEFT - 8, top + tasksHeight / 2, "right");
  });
  openPlot(pen, height);
  run.ranks.forEach((rank, number) => drawBoxes(pen, rank, number));
  if (byId("show-path").checked) drawPath(pen);
  drawSelection(pen, height);
}

function describeTimeline(x, y) {
  const number = Math.floor(y / rowHeight);
  const rank = run.ranks[number];
  if (!rank) return "";
  const gapTo = (box) => Math.max(xOf(box.start) - x, x - xOf(box.start + box.length), 0);
  const box = rank.boxes.filter((candidate) => {
    const [top, height] = laneOf(number, candidate.lane);
    return y >= top - 1 && y <= top + height + 1 && gapTo(candidate) < 2;
  }).sort((a, b) => gapTo(a) - gapTo(b))[0];
  const where = `${rank.name} on ${rank.host}`;
  if (!box) return where;
  const when = `${showTime(box.length)}, from ${showTime(box.start)}`;
  if (strips.includes(box.lane)) {
    const how = box.lane === LANE.disk ? "to or from disk" : "sent or received";
    return `${counted(box.count, "tile")} ${how}\n${showBytes(box.amount)} in ${when}\n${where}`;
  }
  const { title, place, text } = box.activity;
  const what = box.count > 1 ? `${counted(box.count, "task")}, mostly ${title}` : title;
  const rate = box.amount > 0 ? `, ${showRate(box.amount, box.busy)} GFLOP/s` : "";
  return [what + (box.tile && `, tile (${box.tile})`), place && `${place}: ${text}`, when + rate, where]
    .filter(Boolean).join("\n");
}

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
  pen.strokeStyle = pen.fillStyle = theme("accent");
  for (const rank of run.ranks) {
    let level = 0;
    pen.beginPath();
    pen.moveTo(xOf(0), yOf(0));
    for (const [time, bytes] of [...rank.memory, [wholeRun, 0]]) {
      pen.lineTo(xOf(time), yOf(level));
      pen.lineTo(xOf(time), yOf((level = bytes)));
    }
    pen.globalAlpha = Math.max(0.2 / run.ranks.length, 0.004);
    pen.fill();
    pen.globalAlpha = Math.max(run.ranks.length ** -0.5, 0.15);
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
  const fullest = run.ranks
    .map(({ name, memory }) => [name, memory.filter(([from]) => from <= time).pop()?.[1] ?? 0])
    .sort((a, b) => b[1] - a[1]).slice(0, 8);
  return [`at ${showTime(time)}`, ...fullest.map(([name, bytes]) => `${name}: ${showBytes(bytes)}`)].join("\n");
}

const MATRIX = { left: 62, top: 20 };
function cellSize() {
  const ranks = run.ranks.length;
  const width = Math.min(96, (byId("traffic").clientWidth - MATRIX.left) / ranks);
  return [width, Math.min(width, 44, Math.max(ranks > 16 ? 400 / ranks : 0, 200 / ranks, 18 * (ranks <= 16)))];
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
      label(pen, width * labelEvery > 40 ? `to ${from}` : from, x + width / 2, MATRIX.top / 2, "center");
    }
    fill(pen, track, MATRIX.left, y, ranks * width - gap, height - gap);
    for (const [to, bytes] of rank.sent) {
      const [left] = corner(from, to);
      pen.globalAlpha = 0.08 + (0.92 * bytes) / most;
      fill(pen, accent, left, y, width - gap, height - gap);
      pen.globalAlpha = 1;
      const ink = theme(bytes > 0.6 * most ? "card" : "ink");
      if (width > 54) label(pen, showBytes(bytes), left + width / 2 - 1, y + height / 2 - 1, "center", ink);
    }
  });
}

function describeTraffic(x, y) {
  const [width, height] = cellSize();
  const from = run.ranks[Math.floor((y - MATRIX.top) / height)];
  const to = Math.floor((x - MATRIX.left) / width);
  if (!from || !run.ranks[to]) return "";
  const bytes = from.sent.find(([receiver]) => receiver === to)?.[1] ?? 0;
  return `${showBytes(bytes)}\nfrom ${from.name} on ${from.host}\nto rank ${to} on ${run.ranks[to].host}`;
}

function drawTimeCharts() {
  drawTimeline();
  drawMemory();
}

function drawAll() {
  drawTimeCharts();
  drawTraffic();
}

function zoomTo(from, length) {
  view.length = Math.min(Math.max(length, 1), wholeRun);
  view.from = Math.min(Math.max(from, 0), wholeRun - view.length);
  drawTimeCharts();
}

function offerTips(canvas, describe) {
  const tip = byId("tip");
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("pointermove", (event) => {
    tip.textContent = event.buttons ? "" : describe(event.offsetX, event.offsetY);
    tip.hidden = !tip.textContent;
    tip.style.left = "0";
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
  });
}

function offerZoom(canvas) {
  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    drag = { x: event.offsetX, from: view.from, pans: event.shiftKey };
    if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!drag) return;
    if (!drag.pans) view.selection = [drag.x, event.offsetX].sort((a, b) => a - b);
    const shift = drag.pans ? ((drag.x - event.offsetX) / plotWidth) * view.length : 0;
    zoomTo(drag.from + shift, view.length);
  });
  canvas.addEventListener("lostpointercapture", () => (drag = view.selection = null));
  canvas.addEventListener("pointerup", () => {
    const [from, to] = view.selection ?? [0, 0];
    drag = view.selection = null;
    if (to - from > 4) zoomTo(timeAt(from), timeAt(to) - timeAt(from));
    else drawTimeCharts();
  });
  canvas.addEventListener("dblclick", () => zoomTo(0, wholeRun));
}

offerTips(byId("timeline"), describeTimeline);
offerTips(byId("memory"), describeMemory);
offerTips(byId("traffic"), describeTraffic);
[byId("timeline"), byId("memory")].forEach(offerZoom);
byId("zoom-all").addEventListener("click", () => zoomTo(0, wholeRun));
byId("zoom-out").addEventListener("click", () => zoomTo(view.from - view.length, 3 * view.length));
byId("show-path").addEventListener("change", drawTimeline);
addEventListener("resize", drawAll);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
)js"
