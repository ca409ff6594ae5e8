// Where a point goes, and what the axes say.
import { asText, axis, extreme, moment, shorten, unitTitle } from "../plot.js";

export const commitName = ({ commit }) => commit.replace(/^([0-9a-f]{10})[0-9a-f]{22,}$/, "$1");

function tickText(point) {
  const name = point.commit ? asText(shorten(commitName(point), 14)) : point.time.slice(11, 16);
  return `${name}<br>${point.time.slice(0, 10)}`;
}

export class Scales {
  constructor({ lines }, view, width) {
    Object.assign(this, { lines, width });
    this.by = view.x;
    this.unlike = lines.some((line) => line.scale === null);
    this.relative = view.y === "relative" || this.unlike;
    this.log = view.y === "log";
    // The axis is in the first line's shown unit. The address keeps a vertical zoom in its stored one.
    this.factor = this.relative ? 1 : lines[0].shown_factor;
    const [low, high] = [parseFloat(view.low), parseFloat(view.high)];
    this.height = low < high && (!this.log || low > 0) ? [low, high] : null;
    this.versions = [...new Set(this.#inOrder().map((point) => point.driver_version ?? "unknown"))];
    this.ends = [this.#inOrder().at(0), this.#inOrder().at(-1)];
  }

  #inOrder() {
    return this.lines.flatMap((line) => line.points).sort((one, other) => one.slot - other.slot);
  }

  /** Of a point, a note or a tag. */
  x(point) {
    return this.by === "date" ? moment(point.time) : point.slot;
  }

  y(line, value) {
    if (value === null) return null;
    if (!this.relative) return value * line.scale * this.factor;
    // Measured from the baseline, so that a negative one does not turn the line upside down.
    return line.baseline ? 100 + (100 * (value - line.baseline)) / Math.abs(line.baseline) : null;
  }

  /** The value at a place on the vertical axis, as the address keeps it. */
  fromAxis(place) {
    return Number(((this.log ? 10 ** place : place) / this.factor).toPrecision(7));
  }

  /** Where each passing point is on the vertical axis, or null if it has no place on a relative one. */
  #heights() {
    return this.lines.flatMap((line) => line.points.filter(({ status }) => status === "ok").map(({ value }) => this.y(line, value)));
  }

  /** Why some points cannot be drawn. */
  omissions() {
    const ys = this.#heights();
    return [
      !ys.length && "No result here has a usable number.",
      ys.includes(null) && "A line whose baseline is zero has no relative scale, and is left out.",
      this.log && ys.some((y) => y !== null && y <= 0) && "A log scale leaves out zero and negative values.",
      this.height && ys.some((y) => y !== null && (y < this.height[0] * this.factor || y > this.height[1] * this.factor))
        && "Some points lie above or below the zoomed range.",
    ];
  }

  /** Roughly how far from the left a point or a note is drawn. */
  pixel(point) {
    const along = (one) => (this.by === "date" ? Date.parse(one.time) : one.slot);
    return (this.width * (along(point) - along(this.ends[0]))) / (Math.abs(along(this.ends[1]) - along(this.ends[0])) || 1);
  }

  #ticks() {
    const ticks = [];
    for (const point of this.#inOrder()) {
      if (!ticks.length || this.pixel(point) - this.pixel(ticks.at(-1)) >= 130) ticks.push(point);
    }
    return ticks;
  }

  /** Set by the values alone: one wild spread would flatten them. With a featured alert, by the levels from its step on. */
  #range(featured) {
    if (this.height) return this.height.map((end) => (this.log ? Math.log10(end * this.factor) : end * this.factor));
    const ys = this.lines.flatMap((line) => {
      const step = line.marks.find((mark) => featured && mark.alert === featured)?.index;
      const around = line.levels.filter(({ last }) => last + 1 >= step).map((level) => level.value);
      const [low, high] = [Math.min(...around), Math.max(...around)];
      const near = ({ value }) => around.length < 2 || Math.abs(value - (low + high) / 2) <= 2.5 * (high - low);
      return line.points.filter((point) => point.status === "ok" && near(point)).map((point) => this.y(line, point.value));
    });
    const drawn = ys.filter((y) => y !== null && (!this.log || y > 0)).map((y) => (this.log ? Math.log10(y) : y));
    if (!drawn.length) return undefined;
    const [low, high] = [Math.min(...drawn), Math.max(...drawn)];
    const margin = Math.max((high - low) / 8, this.log ? 0.004 : Math.abs(high) / 100) || 1;
    return [!this.log && low > 0 ? Math.max(low - margin, -margin / 8) : low - margin, high + margin];
  }

  xAxis() {
    const plain = { showgrid: false, ticks: "outside", ticklen: 4, tickcolor: "rgba(128,128,128,0.5)" };
    if (this.by === "date") return axis("", { ...plain, type: "date", fixedrange: false });
    if (this.by === "driver") {
      const ticktext = this.versions.map((version) => asText(shorten(version, 24)));
      return axis("", {
        ...plain, type: "linear", fixedrange: false, range: [-0.5, ticktext.length - 0.5], tickvals: [...ticktext.keys()], ticktext,
        // Plotly hides a label that passes the chart's edge. Slanted the usual way, that is the newest driver's.
        autotickangles: [0, -45, -90],
      });
    }
    const ticks = this.#ticks();
    const margin = Math.max(0.6, this.ends[1].slot / 100);
    return axis("", {
      ...plain, type: "linear", fixedrange: false, tickangle: 0, range: [-margin, this.ends[1].slot + margin],
      tickvals: ticks.map((point) => point.slot),
      ticktext: ticks.map(tickText),
    });
  }

  yAxis(featured) {
    const ways = new Set(this.lines.map((line) => line.series.better));
    const unit = this.relative ? "% of the baseline" : this.lines[0].shown_unit;
    const title = ways.size > 1 ? asText(`${unit} (the legend says which way is better)`) : unitTitle(unit, [...ways][0]);
    const range = this.#range(featured);
    const largest = this.#heights().reduce((most, y) => Math.max(most, Math.abs(y)), 0);
    // Over a few decades, Plotly would label every digit, and 7, 8 and 9 run into each other.
    const decades = this.log && range ? range[1] - range[0] : 0;
    return axis(title, {
      type: this.log ? "log" : "linear", range, visible: Boolean(range), fixedrange: false, ...(decades > 1 && decades < 4 && { dtick: "D2" }),
      exponentformat: extreme(largest) ? "e" : "none", minorloglabels: "complete", separatethousands: true,
    });
  }
}
