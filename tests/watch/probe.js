// Appended to a report: uses the page as a reader would, and leaves what it saw in #seen.
(() => {
  const get = (id) => document.getElementById(id);
  const pixels = (id) => {
    const canvas = get(id);
    return canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  };
  const coloured = (id) =>
    pixels(id).filter((red, i, all) => i % 4 === 0 && Math.abs(red - all[i + 2]) > 60).length;
  const point = (type, x, y) => {
    const { left, top } = get("timeline").getBoundingClientRect();
    get("timeline").dispatchEvent(new PointerEvent(type, { clientX: left + x, clientY: top + y }));
  };
  const rows = (id) => [...get(id).querySelectorAll("tr:not(:first-child)")]
    .map((row) => [...row.cells].map((cell) => cell.textContent));

  const tips = new Set();
  for (let x = 0; x < get("timeline").clientWidth; x += 4) {
    point("pointermove", x, 4);
    tips.add(get("tip").textContent);
  }
  const picture = () => get("timeline").toDataURL();
  const whole = picture();
  point("pointerdown", 200, 4);
  point("pointermove", 400, 4);
  point("pointerup", 400, 4);
  const zooms = picture() !== whole;
  get("zoom-all").click();

  const seen = {
    title: document.title,
    text: document.body.innerText,
    foreign: document.querySelectorAll("img, link, iframe, [src], [href]").length,
    coloured: Object.fromEntries(["timeline", "memory", "traffic"].map((id) => [id, coloured(id)])),
    rows: Object.fromEntries(["ops", "path", "ranks", "lines"].map((id) => [id, rows(id)])),
    tips: [...tips],
    zooms: zooms && picture() === whole,
    fits: document.documentElement.scrollWidth <= innerWidth,
  };
  const result = Object.assign(document.createElement("output"), { id: "seen" });
  result.textContent = encodeURIComponent(JSON.stringify(seen));
  document.body.replaceChildren(result);
})();
