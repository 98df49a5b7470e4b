R"js(
// Tips and zooming.

function drawTimeCharts() {
  drawTimeline();
  drawMemory();
}

function drawAll() {
  drawTimeCharts();
  drawTraffic();
  curveCharts.forEach(drawCurves);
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
    drag = {x: event.offsetX, from: view.from, pans: event.shiftKey};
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
    if (to - from > 4)
      zoomTo(timeAt(from), timeAt(to) - timeAt(from));
    else
      drawTimeCharts();
  });
  canvas.addEventListener("dblclick", () => zoomTo(0, wholeRun));
}

offerTips(byId("timeline"), describeTimeline);
offerTips(byId("memory"), describeMemory);
offerTips(byId("traffic"), describeTraffic);
for (const chart of curveCharts) offerTips(chart.canvas, (x) => describeCurves(chart, x));
[byId("timeline"), byId("memory")].forEach(offerZoom);
byId("zoom-all").addEventListener("click", () => zoomTo(0, wholeRun));
byId("zoom-out").addEventListener("click", () => zoomTo(view.from - view.length, 3 * view.length));
byId("show-path").addEventListener("change", drawTimeline);
addEventListener("resize", drawAll);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
)js"
