R"js(
// Learning curves.

const CURVE_HEIGHT = 190;
const lastEpoch = Math.ceil(largest(run.curves, ({points}) => points.at(-1)[0]));
const showValue = (value) => String(Number(value.toPrecision(4)));

const curveCharts = [...new Set(run.curves.map(({chart}) => chart))].map((title) => {
  const curves = run.curves.filter(({chart}) => chart === title);
  const canvas = element("canvas", {role: "img", ariaLabel: `The ${title} by epoch`});
  const legend = element("div", {className: "legend"});
  curves.forEach((curve, position) => {
    curve.colour = PALETTE[position];
    legend.append(element("span", {}, painted("swatch line", curve.colour), curve.name));
  });
  byId("curves").append(element("div", {}, canvas, legend));
  return {canvas, curves};
});
byId("curves-section").hidden = curveCharts.length === 0;

const epochWidth = (canvas) => (canvas.clientWidth - LEFT - 2 * RIGHT) / lastEpoch;

function drawCurves({canvas, curves}) {
  const pen = clearedPen(canvas, CURVE_HEIGHT + AXIS);
  const values = curves.flatMap(({points}) => points.map(([, value]) => value));
  const most = values.reduce((a, b) => Math.max(a, b));
  const least = values.reduce((a, b) => Math.min(a, b));
  const step = roundStep(Math.max(most - least, Math.abs(most) / 100, 1e-12) / 5);
  const bottom = Math.floor(least / step);
  const lines = Math.max(1, Math.ceil(most / step) - bottom);
  const across = (epoch) => LEFT + epoch * epochWidth(canvas);
  const up = (value) => CURVE_HEIGHT - 4 - ((value / step - bottom) / lines) * (CURVE_HEIGHT - 12);
  for (let line = 0; line <= lines; ++line) {
    const value = (bottom + line) * step;
    fill(pen, theme("rule"), LEFT, Math.round(up(value)), across(lastEpoch) - LEFT, 1);
    label(pen, showValue(value), LEFT - 8, up(value), "right");
  }
  const stride = roundStep(Math.max(1, 60 / Math.max(epochWidth(canvas), 1e-6)));
  for (let epoch = 0; epoch <= lastEpoch; epoch += stride)
    label(pen, epoch, across(epoch), CURVE_HEIGHT + 11, "center");
  pen.lineWidth = 1.5;
  for (const {points, colour} of curves) {
    pen.strokeStyle = colour;
    pen.beginPath();
    for (const [epoch, value] of points) pen.lineTo(across(epoch), up(value));
    pen.stroke();
    if (points.length > 50) continue;
    for (const [epoch, value] of points) fill(pen, colour, across(epoch) - 3, up(value) - 3, 6, 6);
  }
}

function describeCurves({canvas, curves}, x) {
  const distance = ([epoch]) => Math.abs(LEFT + epoch * epochWidth(canvas) - x);
  const describe = ({name, points}) => {
    const [epoch, value] = points.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    return `${name}: ${showValue(value)} at epoch ${showValue(epoch)}`;
  };
  return [curves[0].chart, ...curves.map(describe)].join("\n");
}
)js"
