// Draws every figure of the page, and again when its width, its legend or the colour scheme changes.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

class Chart {
  constructor(figure) {
    this.spec = JSON.parse(figure.querySelector("script").textContent);
    this.box = figure.querySelector(".plot");
    const buttons = figure.closest(".figures").querySelectorAll(".legend button");
    this.legend = new Map([...buttons].map((button) => [button.textContent, button]));
    this.canvas = element("div", { className: "canvas" });
    this.cursor = element("div", { className: "cursor", hidden: true });
    this.readout = element("div", { className: "readout", hidden: true, role: "status" });
    this.box.append(this.canvas, this.cursor, this.readout);
    this.index = 0;

    for (const type of ["pointermove", "pointerdown"]) this.box.addEventListener(type, (event) => this.point(event));
    // A finger leaves as soon as it lifts, so its values stay until the next touch.
    this.box.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.hide());
    for (const type of ["pointercancel", "blur"]) this.box.addEventListener(type, () => this.hide());
    document.addEventListener("pointerdown", (event) => this.box.contains(event.target) || this.hide());
    this.box.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => schedule([this])).observe(this.box);
  }

  async draw() {
    const { clientWidth, clientHeight } = this.box;
    if (clientWidth <= BORDER.left + BORDER.right) return; // folded away
    const shown = this.spec.layers.filter(({ label }) => this.legend.get(label)?.ariaPressed !== "false");
    const before = this.view;
    this.view = await Bokeh.Plotting.show(plotOf(this.spec, shown, clientWidth, clientHeight), this.canvas);
    if (before) {
      const { document: held } = before.model;
      held.clear();
      Bokeh.documents.splice(Bokeh.documents.indexOf(held) >>> 0, 1);
    }
    this.box.dataset.drawn = shown.length;
  }

  point(event) {
    if (!this.view) return;
    const { left, width } = this.view.frame.bbox;
    const share = (event.clientX - this.box.getBoundingClientRect().left - left) / width;
    this.show(Math.floor(share * this.spec.axis.count));
  }

  press(event) {
    const moves = { ArrowLeft: this.index - 1, ArrowRight: this.index + 1, Home: 0, End: Infinity };
    if (event.key === "Escape") this.hide();
    if (!(event.key in moves) || !this.view) return;
    event.preventDefault();
    this.show(moves[event.key]);
  }

  show(wanted) {
    const { axis, layers, unit } = this.spec;
    this.index = Math.min(Math.max(wanted, 0), axis.count - 1);
    const rows = layers.filter((layer) => !Number.isNaN(valueAt(layer, this.index))).map((layer) => this.row(layer));
    const title = element("b", {}, stepLabel(axis, this.index));
    this.readout.replaceChildren(title, ...(rows.length ? rows.reverse() : [element("div", {}, `No value in ${unit}`)]));
    this.readout.hidden = this.cursor.hidden = false;

    const { left, top, width, height } = this.view.frame.bbox;
    const x = left + ((this.index + 0.5) / axis.count) * width;
    Object.assign(this.cursor.style, { left: `${x}px`, top: `${top}px`, height: `${height}px` });
    const [own, room] = [this.readout.offsetWidth, this.box.clientWidth];
    const beside = x > room / 2 ? x - own - 12 : x + 12;
    const fits = beside >= 0 && beside + own <= room;
    // On a phone there is no room beside the cursor, and the values go under the chart.
    const place = { left: `${Math.max(Math.min(beside, room - own), 0)}px`, top: fits ? "0" : "100%" };
    Object.assign(this.readout.style, place);
  }

  row(layer) {
    const sides = layer.upper ? ["values", "upper"] : ["values"];
    const text = sides.map((side) => formatted(valueAt(layer, this.index, side), this.spec.digits)).join(" to ");
    const sample = this.legend.get(layer.label)?.firstChild.cloneNode(true) ?? "";
    return element("div", {}, sample, element("span", {}, layer.label), element("span", {}, `${text} ${this.spec.unit}`));
  }

  hide() {
    this.readout.hidden = this.cursor.hidden = true;
  }
}

const waiting = new Set();
let drawing = false;

// One at a time and the nearest first, so that the page answers while the rest is drawn.
async function schedule(due) {
  for (const chart of due) waiting.add(chart);
  if (drawing) return;
  drawing = true;
  document.body.ariaBusy = "true";
  const distance = (chart) => Math.abs(chart.box.getBoundingClientRect().top - innerHeight / 3);
  while (waiting.size) {
    await new Promise((resume) => setTimeout(resume));
    const nearest = [...waiting].reduce((a, b) => (distance(b) < distance(a) ? b : a));
    waiting.delete(nearest);
    await nearest.draw().catch(console.error);
  }
  drawing = false;
  document.body.ariaBusy = "false";
}

Bokeh.logger.set_level("warn");
const charts = [...document.querySelectorAll("figure")].map((figure) => new Chart(figure));
if (!charts.length) document.body.ariaBusy = "false";
matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () => schedule(charts));
for (const button of document.querySelectorAll(".legend button")) {
  button.addEventListener("click", () => {
    button.ariaPressed = String(button.ariaPressed === "false");
    schedule(charts.filter((chart) => chart.legend.get(button.textContent) === button));
  });
}
// A fixed address keeps showing the last report when the job has stopped, so a page says when its day is over.
for (const late of document.querySelectorAll("[data-from]")) late.hidden = Date.now() < Date.parse(late.dataset.from);
