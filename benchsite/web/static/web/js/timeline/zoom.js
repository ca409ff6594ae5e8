// Each gives the part of a view that says which stretch of history is shown, or null for no change.

export const WHOLE = { start: "", end: "", whole: true };

const allPoints = (timeline) => timeline.lines.flatMap((line) => line.points).sort((one, other) => one.slot - other.slot);
const spanning = (points) => (points.length > 1 ? { start: points[0].place, end: points.at(-1).place, whole: false } : null);

export const toRange = (timeline, scales, low, high) =>
  spanning(allPoints(timeline).filter((point) => low <= scales.x(point) && scales.x(point) <= high));

export function toNewerHalf(timeline) {
  const points = allPoints(timeline);
  return spanning(points.slice(Math.floor(points.length / 2)));
}

export function wider({ start, end }) {
  const [first, last] = [Date.parse(start), Date.parse(end)];
  if (!(last > first)) return WHOLE;
  const at = (time) => new Date(Math.min(Math.max(time, 0), Date.UTC(2200))).toISOString();
  return { start: at(2 * first - last), end: at(2 * last - first), whole: false };
}
