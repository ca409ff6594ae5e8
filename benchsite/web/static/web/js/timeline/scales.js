// Where a point goes, and what the axes say.
import { asText, axis, moment, shorten, unitTitle } from "../plot.js";

export const commitName = ({ commit, time }) => (commit ? commit.replace(/^([0-9a-f]{10})[0-9a-f]{22,}$/, "$1") : time.slice(0, 10));

export class Scales {
  constructor({ lines }, view, width) {
    Object.assign(this, { lines, width });
    this.by = view.x;
    this.unlike = lines.some((line) => line.scale === null);
    this.relative = view.y === "relative" || this.unlike;
    this.log = view.y === "log";
    this.versions = [...new Set(this.#inOrder().map((point) => point.driver_version ?? "unknown"))];
    this.ends = [this.#inOrder().at(0), this.#inOrder().at(-1)];
  }

  #inOrder() {
    return this.lines.flatMap((line) => line.points).sort((one, other) => one.slot - other.slot);
  }

  /** Of a point or a note. */
  x(point) {
    return this.by === "date" ? moment(point.time) : point.slot;
  }

  y(line, value) {
    if (value === null) return null;
    if (!this.relative) return value * line.scale;
    return line.baseline ? (100 * value) / line.baseline : null;
  }

  /** Keeps the items that lie at least so many pixels after the last one kept. */
  spaced(items, pixels, pointOf = (item) => item) {
    const along = (point) => (this.by === "date" ? Date.parse(point.time) : point.slot);
    const least = (Math.abs(along(this.ends[1]) - along(this.ends[0])) * pixels) / this.width;
    let last = -Infinity;
    return items
      .toSorted((one, other) => along(pointOf(one)) - along(pointOf(other)))
      .filter((item) => along(pointOf(item)) - last >= Math.max(least, 1e-9) && ((last = along(pointOf(item))), true));
  }

  xAxis() {
    const plain = { showgrid: false, ticks: "outside", ticklen: 4, tickcolor: "rgba(128,128,128,0.5)" };
    if (this.by === "date") return axis("", { ...plain, type: "date", fixedrange: false });
    if (this.by === "driver") {
      const ticktext = this.versions.map((version) => asText(shorten(version, 24)));
      return axis("", { ...plain, type: "linear", range: [-0.5, ticktext.length - 0.5], tickvals: [...ticktext.keys()], ticktext });
    }
    const ticks = this.spaced(this.#inOrder(), 130);
    const margin = Math.max(0.6, this.ends[1].slot / 100);
    return axis("", {
      ...plain, type: "linear", fixedrange: false, tickangle: 0, range: [-margin, this.ends[1].slot + margin],
      tickvals: ticks.map((point) => point.slot),
      ticktext: ticks.map((point) => asText(shorten(commitName(point), 14)) + (point.commit ? `<br>${point.time.slice(0, 10)}` : "")),
    });
  }

  yAxis() {
    const ways = new Set(this.lines.map((line) => line.series.better));
    const unit = this.relative ? "% of the baseline" : this.lines[0].series.unit;
    const title = ways.size > 1 ? asText(`${unit} (the legend says which way is better)`) : unitTitle(unit, [...ways][0]);
    return axis(title, { type: this.log ? "log" : "linear", exponentformat: "none", minorloglabels: "complete", separatethousands: true });
  }
}
