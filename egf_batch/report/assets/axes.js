// Ticks and labels. Step i of an axis covers the positions i to i + 1. Times are the zone's, wherever the reader is.

const HOUR_S = 3600;
const DAY_S = 24 * HOUR_S;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const clocks = new Map();

function clockAt(seconds, timeZone) {
  if (!clocks.has(timeZone)) {
    const fields = { weekday: "short", year: "numeric", month: "numeric", day: "numeric", timeZoneName: "short" };
    const time = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
    clocks.set(timeZone, new Intl.DateTimeFormat("en-GB", { ...fields, ...time, timeZone }));
  }
  const parts = clocks.get(timeZone).formatToParts(seconds * 1000);
  const clock = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  const day = Number(clock.day);
  return { ...clock, day, time: `${clock.hour}:${clock.minute}`, date: `${day} ${MONTHS[clock.month - 1]}` };
}

function formatted(value, digits) {
  const text = (value + 0).toLocaleString("en-GB", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  return text.replace("-", "−");
}

function stepLabel(axis, index) {
  const start = axis.first + index * axis.step;
  if (axis.kind === "name") return `${axis.title}: ${axis.names[index]}`;
  if (axis.kind === "number") return `${axis.title}: ${formatted(start, axis.step < 1 ? 2 : 0)}`;
  const [from, to] = [start, start + axis.step].map((seconds) => clockAt(seconds, axis.timezone));
  if (axis.kind === "day") {
    return axis.step > DAY_S
      ? `${axis.step / DAY_S} days from ${from.date} ${from.year}`
      : `${from.weekday} ${from.date} ${from.year}`;
  }
  const ownZone = from.timeZoneName === to.timeZoneName ? "" : ` ${from.timeZoneName}`;
  return `${from.weekday} ${from.date}, ${from.time}${ownZone}–${to.time} ${to.timeZoneName}`;
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least * 0.999);
}

// Each of these gives `labels` as [position, text], and may give `rules`, the positions of vertical grid lines.

function timeTicks(axis, width) {
  const hours = (axis.count * axis.step) / HOUR_S;
  const marks = Array.from({ length: hours + 1 }, (_, hour) => ({
    at: (hour * HOUR_S) / axis.step,
    ...clockAt(axis.first + hour * HOUR_S, axis.timezone),
  }));
  const rules = marks.filter((mark) => mark.hour === "00").map((mark) => mark.at);
  const every = [2, 3, 6, 12].find((step) => (step * width) / hours >= 48);
  if (every && hours < 100) {
    const text = (mark) => (mark.hour === "00" && hours > 25 ? `${mark.weekday} ${mark.day}` : mark.time);
    const chosen = marks.slice(0, -1).filter((mark) => mark.hour % every === 0);
    // The hour that autumn repeats would print on top of itself.
    const once = chosen.filter((mark, place) => mark.hour !== chosen[place - 1]?.hour);
    return { rules, labels: once.map((mark) => [mark.at, text(mark)]) };
  }
  const dayWidth = (24 * width) / hours;
  const noons = marks.filter((mark) => mark.hour === "12").filter((_, day) => day % Math.ceil(34 / dayWidth) === 0);
  const text = (mark) => `${mark.weekday}${dayWidth < 90 ? `\n${mark.day}` : ` ${mark.date}`}`;
  return { rules, labels: noons.map((mark) => [mark.at, text(mark)]) };
}

function dayTicks(axis, width) {
  const count = (axis.count * axis.step) / DAY_S;
  const least = (62 * count) / width;
  const days = Array.from({ length: count }, (_, day) => {
    const date = new Date((axis.first + day * DAY_S) * 1000);
    const months = 12 * date.getUTCFullYear() + date.getUTCMonth();
    return { at: ((day + 0.5) * DAY_S) / axis.step, day: date.getUTCDate(), months, month: MONTHS[months % 12] };
  });
  if (count < 90) {
    const spaced = days.filter((_, place) => place % Math.ceil(least) === 0);
    return { labels: spaced.map(({ at, day, month }) => [at, `${day} ${month}`]) };
  }
  const every = [1, 2, 3, 6, 12, 24, 60].find((months) => 30.5 * months >= least) ?? 120;
  const firsts = days.filter(({ day, months }) => day === 1 && months % every === 0);
  return { labels: firsts.map(({ at, months, month }) => [at, months % 12 ? month : String(months / 12)]) };
}

function numberTicks(axis, width) {
  const every = Math.max(roundStep((60 * axis.count * axis.step) / width), axis.step);
  const labels = [];
  for (let turn = Math.ceil(axis.first / every); turn * every < axis.first + (axis.count - 0.5) * axis.step; turn++) {
    labels.push([(turn * every - axis.first) / axis.step + 0.5, formatted(turn * every, every < 1 ? 2 : 0)]);
  }
  return { labels };
}

function nameTicks(axis, width) {
  const longest = Math.max(...axis.names.map((name) => name.length));
  const every = Math.ceil(((7 * longest + 10) * axis.count) / width);
  return { labels: axis.names.map((name, index) => [index + 0.5, name]).filter((_, index) => index % every === 0) };
}

function horizontalTicks(axis, width) {
  return { time: timeTicks, day: dayTicks, number: numberTicks, name: nameTicks }[axis.kind](axis, width);
}

function verticalTicks(lowest, highest, height) {
  const step = roundStep(((highest - lowest || Math.abs(highest) || 1) * 30) / height);
  const [first, last] = [Math.ceil(lowest / step), Math.floor(highest / step)];
  const digits = Math.max(0, -Math.floor(Math.log10(step)));
  const values = Array.from({ length: last - first + 1 }, (_, turn) => (first + turn) * step);
  return { labels: values.map((value) => [value, formatted(value, digits)]) };
}
