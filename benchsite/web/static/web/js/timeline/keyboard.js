// Walking a timeline's points by keyboard: left and right along a line, up and down between lines.

export function walk(chart, { timeline, visit, open, pick }) {
  let [number, index] = [0, Infinity];
  chart.addEventListener("keydown", (event) => {
    const { lines } = timeline();
    const across = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const along = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -1e9, End: 1e9 }[event.key];
    const act = { Enter: open, " ": pick }[event.key];
    if (!(across || along || act) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (across) {
      const slot = lines[number].points[index]?.slot ?? Infinity;
      number = (number + across + lines.length) % lines.length;
      index = lines[number].points.findLastIndex((point) => point.slot <= slot);
    }
    const { points } = lines[number];
    if (!points.length) return;
    index = Math.max(0, Math.min(points.length - 1, index + (along ?? 0)));
    (act ?? visit)([number, index]);
  });
}

/** Shows a point's hover label, as the mouse would. */
export function highlight(chart, [number, index]) {
  for (const [curveNumber, trace] of chart.data.entries()) {
    const pointNumber = trace.customdata?.findIndex((one) => Array.isArray(one) && one[0] === number && one[1] === index) ?? -1;
    if (pointNumber >= 0) Plotly.Fx.hover(chart, [{ curveNumber, pointNumber }], `x${trace.yaxis ?? "y"}`);
  }
}
