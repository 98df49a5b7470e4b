R"js(
// A row for each rank.

const hasLane = (lane) => run.ranks.some((rank) => rank.boxes.some((box) => box.lane === lane));
const strips = [LANE.network, LANE.disk].filter(hasLane);
const mostThreads = largest(run.ranks, (rank) => rank.threads);
const rowHeight = Math.floor(Math.max(
  Math.min(14, 8192 / run.ranks.length), Math.min(720 / run.ranks.length, 32 + 14 * mostThreads)));
const rowGap = Math.ceil(rowHeight / 8);
const stripHeight = Math.min(5, rowHeight / 7);
const tasksHeight = rowHeight - rowGap - strips.length * stripHeight;

/** The top and the height of a lane. */
function laneOf(rank, lane) {
  const top = rank * rowHeight;
  if (lane === LANE.allThreads) return [top, tasksHeight];
  if (lane < 0)
    return [top + tasksHeight + (strips.indexOf(lane) + 0.25) * stripHeight, 0.75 * stripHeight];
  const height = tasksHeight / run.ranks[rank].threads;
  return [top + lane * height, height > 6 ? height - 1 : height];
}

/** A rank's boxes in view. Those of a lane that are thinner than a pixel become one to a pixel. */
function visibleBoxes(rank) {
  const pixel = view.length / plotWidth;
  const columns = new Map();
  const boxes = [];
  for (const box of rank.boxes) {
    if (box.start > view.from + view.length || box.start + box.length < view.from) continue;
    if (box.length >= pixel || strips.includes(box.lane)) {
      boxes.push(box);
      continue;
    }
    const position = Math.floor((box.start + box.length / 2 - view.from) / pixel);
    const key = `${box.lane} ${position}`;
    const start = view.from + position * pixel;
    if (!columns.has(key)) columns.set(key, {...box, start, length: pixel, busy: 0, longest: 0});
    const column = columns.get(key);
    column.busy += box.busy;
    column.count += box.count;
    if (box.busy > column.longest) [column.longest, column.activity] = [box.busy, box.activity];
  }
  return [...columns.values(), ...boxes];
}

function drawBoxes(pen, rank, number) {
  const stripColours = {[LANE.network]: theme("network"), [LANE.disk]: theme("disk")};
  for (const box of visibleBoxes(rank)) {
    const left = Math.max(xOf(box.start), LEFT);
    const width = Math.min(xOf(box.start + box.length), LEFT + plotWidth + 1) - left;
    const [top, height] = laneOf(number, box.lane);
    if (strips.includes(box.lane)) {
      fill(pen, stripColours[box.lane], left, top, Math.max(width, 0.3), height);
    } else if (box.count > 1) {
      // A run of tasks is as tall as its threads were busy.
      const threads = box.lane === LANE.allThreads ? rank.threads : 1;
      const tall = Math.max(1, height * Math.min(1, box.busy / threads / box.length));
      fill(pen, box.activity.colour, left, top + height - tall, width, tall);
    } else {
      fill(pen, box.activity.colour, left, top, width > 4 ? width - 0.8 : width, height);
      const {op} = box.activity;
      const hasRoom = height >= 13 && width > 30 && width > pen.measureText(op).width + 9;
      if (hasRoom) label(pen, op, left + 5, top + height / 2, "left", "#fff");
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
    before = {left, right, y: top + thickness / 2};
  }
}

function drawTimeline() {
  const height = rowHeight * run.ranks.length;
  const pen = clearedPen(byId("timeline"), height + AXIS);
  plotWidth = Math.max(1, byId("timeline").clientWidth - LEFT - RIGHT);
  run.ranks.forEach((rank, number) => {
    const top = number * rowHeight;
    fill(pen, theme("track"), LEFT, top, plotWidth, tasksHeight);
    if (number % Math.ceil(12 / rowHeight) === 0)
      label(pen, rank.name, LEFT - 8, top + tasksHeight / 2, "right");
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
  const box = rank.boxes
                .filter((candidate) => {
                  const [top, height] = laneOf(number, candidate.lane);
                  return y >= top - 1 && y <= top + height + 1 && gapTo(candidate) < 2;
                })
                .sort((a, b) => gapTo(a) - gapTo(b))[0];
  const where = `${rank.name} on ${rank.host}`;
  if (!box) return where;
  const when = `${showTime(box.length)}, from ${showTime(box.start)}`;
  if (strips.includes(box.lane)) {
    const how = box.lane === LANE.disk ? "to or from disk" : "sent or received";
    return `${counted(box.count, "tile")} ${how}\n${showBytes(box.amount)} in ${when}\n${where}`;
  }
  const {title, place, text} = box.activity;
  const what = box.count > 1 ? `${counted(box.count, "task")}, mostly ${title}` : title;
  const rate = box.amount > 0 ? `, ${showRate(box.amount, box.busy)} GFLOP/s` : "";
  return [
    what + (box.tile && `, tile (${box.tile})`), place && `${place}: ${text}`, when + rate, where
  ].filter(Boolean)
    .join("\n");
}
)js"
