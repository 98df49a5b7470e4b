R"js(
// What the charts share: pens, and the time axis with its zoom.

const LEFT = 72;
const RIGHT = 8;
const AXIS = 20;
const wholeRun = Math.max(run.length, 1);
const view = {
  from: 0,
  length: wholeRun,
  selection: null
};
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
  Object.assign(pen, {fillStyle: colour, textAlign: align});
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
)js"
