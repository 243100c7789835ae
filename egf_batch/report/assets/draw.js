// One chart's data as a BokehJS plot.

const BORDER = { left: 54, right: 8, top: 6, bottom: 24 };
const FONT_PX = 12;

const colourOf = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const valueAt = (layer, index, side = "values") => layer[side][index - layer.offset] ?? NaN;

// Each layer with the lower and upper edge of what it covers.
function withEdges(layers, count) {
  const steps = Array.from({ length: count }, (_, index) => index);
  let floor = steps.map(() => 0);
  return layers.map((layer) => {
    const values = steps.map((index) => valueAt(layer, index));
    if (layer.kind === "band") return { ...layer, low: values, high: steps.map((at) => valueAt(layer, at, "upper")) };
    if (layer.kind !== "stack") return { ...layer, low: values, high: values };
    const low = floor;
    const high = low.map((base, index) => base + values[index]);
    // Where a source is missing, those above it are still drawn.
    floor = high.map((top, index) => (Number.isNaN(top) ? low[index] : top));
    return { ...layer, low, high };
  });
}

// The unbroken stretches of a layer, as [first, beyond the last].
function stretchesOf({ low, high }) {
  const stretches = [];
  high.forEach((value, index) => {
    if (Number.isNaN(value + low[index])) return;
    if (stretches.at(-1)?.[1] === index) stretches.at(-1)[1]++;
    else stretches.push([index, index + 1]);
  });
  return stretches;
}

function rangeOf(spec, layers) {
  const values = layers.flatMap((layer) => [...layer.low, ...layer.high]).filter(Number.isFinite);
  if (spec.fromZero || !values.length) values.push(0);
  const [lowest, highest] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const room = highest - lowest || Math.abs(highest) || 1;
  const headroom = spec.marks.some((mark) => mark.label) ? 0.14 : 0.05;
  return [lowest === 0 ? 0 : lowest - 0.05 * room, highest + headroom * room];
}

function drawLayer(plot, layer, x, onStack) {
  const colour = colourOf(layer.colour);
  const stretches = stretchesOf(layer);
  const fill = { fill_color: colour, fill_alpha: layer.opacity };
  if (layer.kind === "stack" || layer.kind === "band") {
    const hatch = { hatch_pattern: layer.hatch, hatch_color: "white", hatch_alpha: 0.3, hatch_scale: 7 };
    // Around a jagged area, an edge would cover most of it.
    const edge = layer.kind === "stack" && plot.width > 1.5 * x.length ? colourOf("paper") : null;
    const outline = (lower, upper) => stretches.map((ends) => [...lower.slice(...ends), ...upper.slice(...ends).reverse()]);
    const shape = { xs: outline(x, x), ys: outline(layer.low, layer.high) };
    plot.patches({ ...shape, ...fill, ...hatch, line_color: edge, line_width: 0.5, line_alpha: 0.7 });
  } else {
    const line = { x, y: layer.high, line_join: "round" };
    if (onStack) plot.line({ ...line, line_color: colourOf("paper"), line_width: 5, line_alpha: 0.7 });
    plot.line({ ...line, line_color: colour, line_width: layer.width, line_dash: layer.dash.join(" ") || "solid" });
    // A value between two holes has no line to show it.
    const alone = stretches.filter(([first, end]) => end - first === 1).map(([first]) => first);
    const dots = layer.kind === "points" ? x.map((_, index) => index) : alone;
    const size = layer.kind === "points" ? 2 + 2 * layer.width : 3.5;
    if (dots.length) plot.scatter({ x: dots.map((i) => x[i]), y: dots.map((i) => layer.high[i]), size, color: colour });
  }
}

function write(plot, x, y, text, style) {
  const font = { text_font: getComputedStyle(document.body).fontFamily, text_font_size: `${FONT_PX}px` };
  plot.text({ x: [x], y: [y], text: [text], text_align: "center", text_baseline: "middle", ...font, ...style });
}

// A source is named inside its area, where that has the most room and no line crosses.
function nameAreas(plot, layers, stepPx, unitPx) {
  const lines = layers.filter((layer) => layer.kind === "line");
  for (const layer of layers.filter(({ kind }) => kind === "stack")) {
    const reach = Math.ceil((3.4 * layer.label.length + 6) / stepPx);
    let best = { room: 0 };
    for (let index = reach; index < layer.high.length - reach; index++) {
      const around = (values) => values.slice(index - reach, index + reach + 1);
      let [low, high] = [Math.max(...around(layer.low)), Math.min(...around(layer.high))];
      for (const line of lines) {
        const [under, over] = [Math.min(...around(line.high)), Math.max(...around(line.high))];
        if (under - low > high - over) high = Math.min(high, under);
        else low = Math.max(low, over);
      }
      if (high - low > best.room) best = { room: high - low, x: index + 0.5, y: (low + high) / 2 };
    }
    if (best.room * unitPx < FONT_PX + 1) continue;
    const colour = colourOf(layer.colour);
    const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
    const text_color = 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "#101216" : "white";
    write(plot, best.x, best.y, layer.label, { text_color, background_fill_color: colour });
  }
}

function drawMark(plot, mark, count, stepPx, [bottom, top]) {
  const colour = colourOf(mark.colour);
  if (mark.end > mark.start) {
    const right = Math.max(mark.end, mark.start + 2 / stepPx);
    const fill_alpha = mark.label ? 0.16 : 0.35;
    plot.quad({ left: [mark.start], right: [right], bottom, top, fill_color: colour, fill_alpha, line_color: null });
  } else {
    plot.line({ x: [mark.start, mark.start], y: [bottom, top], line_color: colour, line_dash: "2 3" });
  }
  if (!mark.label) return;
  const reach = (3.3 * mark.label.length + 2) / stepPx;
  const x = Math.min(Math.max((mark.start + mark.end) / 2, reach), count - reach);
  const backing = { background_fill_color: mark.end > mark.start ? null : colourOf("paper") };
  write(plot, x, top, mark.label, { text_color: colour, text_baseline: "top", y_offset: 3, ...backing });
}

function styleAxis(axis, grid, { labels }, rules) {
  axis.setv({
    ticker: new Bokeh.FixedTicker({ ticks: labels.map(([at]) => at) }),
    major_label_overrides: new Map(labels),
    major_label_text_color: colourOf("muted"),
    major_label_text_font: getComputedStyle(document.body).fontFamily,
    major_label_text_font_size: `${FONT_PX}px`,
    major_label_standoff: 3,
    major_tick_in: 0,
    major_tick_out: 4,
    major_tick_line_color: colourOf("rule"),
    axis_line_color: null,
  });
  grid.setv({ ticker: new Bokeh.FixedTicker({ ticks: rules }), grid_line_color: colourOf("rule") });
}

function plotOf(spec, shownLayers, width, height) {
  const { axis } = spec;
  const layers = withEdges(shownLayers, axis.count);
  const range = rangeOf(spec, layers);
  const [innerWidth, innerHeight] = [width - BORDER.left - BORDER.right, height - BORDER.top - BORDER.bottom];
  const plot = Bokeh.Plotting.figure({
    width,
    height,
    x_range: [0, axis.count],
    y_range: range,
    tools: [],
    toolbar_location: null,
    background_fill_color: null,
    border_fill_color: null,
    outline_line_color: null,
    ...Object.fromEntries(Object.entries(BORDER).map(([side, px]) => [`min_border_${side}`, px])),
  });
  const [across, up] = [horizontalTicks(axis, innerWidth), verticalTicks(...range, innerHeight)];
  styleAxis(plot.xaxes[0], plot.xgrids[0], across, across.rules ?? []);
  styleAxis(plot.yaxes[0], plot.ygrids[0], up, up.labels.map(([at]) => at));

  // A mean over a stretch of time stands at its middle, except at the ends, where it reaches the frame.
  const x = Array.from({ length: axis.count }, (_, index) => index + 0.5);
  if (axis.kind === "time") [x[0], x[axis.count - 1]] = [0, axis.count];
  const stepPx = innerWidth / axis.count;
  for (const mark of spec.marks) drawMark(plot, mark, axis.count, stepPx, range);
  if (range[0] < 0) plot.line({ x: [0, axis.count], y: [0, 0], line_color: colourOf("muted") });
  const stacked = layers.some(({ kind }) => kind === "stack");
  for (const layer of layers) drawLayer(plot, layer, x, stacked);
  nameAreas(plot, layers, stepPx, innerHeight / (range[1] - range[0]));
  return plot;
}
