R"html(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>Tegula report</title>
<style>
:root {
  color-scheme: light dark;
  --page: #f4f3f0; --card: #fff; --ink: #1d2330; --faint: #687182; --rule: #e4e4e2;
  --track: #f3f4f6; --accent: #c4552d; --network: #46536b; --disk: #d11f3f;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12151b; --card: #1b2029; --ink: #e8eaee; --faint: #98a1b2; --rule: #2e3542;
    --track: #242a36; --accent: #ec8a63; --network: #a9b6cf; --disk: #ff6b81;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  margin: 0 auto; padding: 22px 24px 40px; max-width: 1500px;
  background: var(--page); color: var(--ink);
  font: 14px/1.4 system-ui, "Segoe UI", "Liberation Sans", sans-serif;
  font-variant-numeric: tabular-nums;
}
header { display: flex; flex-wrap: wrap; align-items: end; gap: 12px 40px; margin: 0 2px 16px; }
header > div { flex: 1 1 220px; min-width: 0; }
h1 { margin: 0; font-size: 24px; line-height: 1.2; overflow-wrap: anywhere; }
#brand { color: var(--accent); font-weight: 600; }
#summary { display: flex; flex-wrap: wrap; gap: 8px 32px; margin: 0; }
#summary dt { color: var(--faint); font-size: 12px; }
#summary dd { margin: 0; font-size: 20px; font-weight: 600; }
#notes p {
  margin: 0 0 12px; padding: 8px 14px;
  background: var(--card); border-left: 3px solid var(--accent);
}
main { display: grid; grid-template-columns: repeat(5, minmax(0, 1fr)); gap: 14px; }
section {
  grid-column: span 5; padding: 14px 18px; background: var(--card);
  border: 1px solid var(--rule); border-radius: 10px;
}
@media (min-width: 1100px) { .wide { grid-column: span 3; } .narrow { grid-column: span 2; } }
.heading {
  display: flex; flex-wrap: wrap; align-items: baseline; gap: 4px 12px; margin-bottom: 8px;
}
h2 { margin: 0; font-size: 15px; }
.hint { flex: 1; color: var(--faint); font-size: 12px; }
label, button { font: inherit; font-size: 12px; color: inherit; cursor: pointer; }
input { vertical-align: -2px; accent-color: var(--accent); }
button {
  padding: 2px 10px; background: var(--track); border: 1px solid var(--rule); border-radius: 6px;
}
canvas { display: block; width: 100%; touch-action: pan-y; }
#timeline, #memory { cursor: crosshair; }
#curves { display: flex; flex-wrap: wrap; gap: 8px 24px; }
#curves > div { flex: 1 1 360px; min-width: 0; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin-top: 8px; font-size: 12px; }
.swatch { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px; }
.swatch.line { height: 3px; vertical-align: 3px; }
.rows { max-height: 420px; overflow: auto; }
table { width: 100%; border-collapse: collapse; font-size: 13px; }
th {
  position: sticky; top: 0;
  background: var(--card); color: var(--faint); font-size: 12px; font-weight: 400;
}
th, td {
  padding: 4px 0 4px 14px; text-align: right; white-space: nowrap;
  border-bottom: 1px solid var(--rule);
}
tr:last-child td { border-bottom: 0; }
th:first-child, td:first-child { padding-left: 0; text-align: left; }
td:first-child { width: 52%; max-width: 0; overflow: hidden; text-overflow: ellipsis; }
.faint { color: var(--faint); }
code { font: 12px ui-monospace, "DejaVu Sans Mono", monospace; }
.bar {
  display: flex; min-width: 70px; height: 10px;
  background: var(--track); border-radius: 3px; overflow: hidden;
}
td:has(.bar) { width: 16%; }
#tip {
  position: fixed; z-index: 1; max-width: 460px; padding: 6px 10px; border-radius: 6px;
  background: var(--ink); color: var(--card); font-size: 12px;
  white-space: pre-wrap; overflow-wrap: anywhere; pointer-events: none;
}
#tip::first-line { font-weight: 600; }
</style>
</head>
<body>
<header>
  <div><div id="brand">Tegula report</div><h1 id="job"></h1></div>
  <dl id="summary"></dl>
</header>
<noscript>This page draws its charts with JavaScript.</noscript>
<div id="notes"></div>
<main>
  <section id="curves-section" hidden>
    <div class="heading"><h2>Learning curves</h2><span class="hint">By epoch.</span></div>
    <div id="curves"></div>
  </section>
  <section>
    <div class="heading">
      <h2>Timeline</h2>
      <span class="hint">Drag to zoom, shift-drag to pan, point for details.</span>
      <label><input type="checkbox" id="show-path" checked> critical path</label>
      <button id="zoom-out">Zoom out</button>
      <button id="zoom-all">Whole run</button>
    </div>
    <canvas id="timeline" role="img" aria-label="Each rank's tasks over time"></canvas>
    <div class="legend" id="legend"></div>
  </section>
  <section>
    <div class="heading"><h2>Memory</h2><span class="hint" id="memory-hint"></span></div>
    <canvas id="memory" role="img" aria-label="Each rank's memory over time"></canvas>
    <div class="legend" id="memory-legend"></div>
  </section>
  <section class="wide">
    <div class="heading"><h2>Time per op</h2><span class="hint">Over all threads.</span></div>
    <div class="rows" id="ops"></div>
  </section>
  <section class="narrow">
    <div class="heading"><h2>Traffic</h2><span class="hint" id="traffic-hint"></span></div>
    <canvas id="traffic" role="img" aria-label="Bytes sent from each rank to each other"></canvas>
  </section>
  <section class="wide">
    <div class="heading"><h2>Critical path</h2><span class="hint" id="path-hint"></span></div>
    <div class="rows" id="path"></div>
  </section>
  <section class="narrow">
    <div class="heading"><h2>Ranks</h2></div>
    <div class="rows" id="ranks"></div>
  </section>
  <section id="lines-section">
    <div class="heading">
      <h2>Time per line</h2>
      <span class="hint">Ops that were fused count for one of their lines.</span>
    </div>
    <div class="rows" id="lines"></div>
  </section>
</main>
<div id="tip" hidden></div>
)html"
