// Records over time. Dragging across it filters by time.

const BARS = 160;
const BAR_HEIGHT = 56;

/** @param {Entry[]} shown */
function drawHistogram(shown) {
  byId('histogram').hidden = shown.length === 0;
  if (shown.length === 0) return;
  // The clock may have been set back, so the first record need not be the earliest.
  const start = shown.reduce((least, entry) => Math.min(least, entry.at), Infinity);
  const end = shown.reduce((most, entry) => Math.max(most, entry.at), start);
  const step = (end + 1 - start) / BARS;
  const bars = Array.from({ length: BARS }, () => OUTCOMES.map(() => 0));
  for (const entry of shown) ++bars[Math.floor((entry.at - start) / step)][OUTCOMES.indexOf(entry.outcome)];

  const chart = svg('svg', { viewBox: `0 0 ${BARS} ${BAR_HEIGHT}`, preserveAspectRatio: 'none' });
  const tallest = Math.max(...bars.map((counts) => counts.reduce((sum, count) => sum + count)));
  // One refusal among thousands of records must still show.
  const leastHeight = 4;
  const scale = (BAR_HEIGHT - (OUTCOMES.length - 1) * leastHeight) / tallest;
  bars.forEach((counts, x) => {
    let y = BAR_HEIGHT;
    counts.forEach((count, index) => {
      if (count === 0) return;
      const height = Math.max(count * scale, leastHeight);
      y -= height;
      const title = svg('title', {}, `${dateTime(start + x * step)}: ${figure(count)} ${OUTCOMES[index]}`);
      chart.append(svg('rect', { class: OUTCOMES[index], x, y, width: 0.8, height }, title));
    });
  });

  const brush = chart.appendChild(svg('rect', { class: 'brush', height: BAR_HEIGHT }));
  /** @param {PointerEvent} event */
  const barAt = (event) => {
    const { left, width } = chart.getBoundingClientRect();
    return Math.min(Math.max(Math.floor(((event.clientX - left) / width) * BARS), 0), BARS - 1);
  };
  chart.onpointerdown = (press) => {
    /** @param {PointerEvent} event */
    const span = (event) => [Math.min(barAt(press), barAt(event)), Math.max(barAt(press), barAt(event)) + 1];
    chart.setPointerCapture(press.pointerId);
    chart.onpointermove = (event) => {
      const [first, last] = span(event);
      fill(brush, { x: first, width: last - first }, []);
    };
    chart.onpointerup = (event) => {
      const [from, to] = span(event).map((bar) => Math.ceil(start + bar * step));
      chart.onpointermove = chart.onpointerup = null;
      fill(brush, { width: 0 }, []);
      updateFilter({ from: formatMilliseconds(from), to: formatMilliseconds(Math.max(from, to - 1)) });
    };
  };
  const formatTick = end - start < 10_000 ? formatMilliseconds : dateTime;
  const ticks = [start, (start + end) / 2, end].map((at) => html('span', {}, formatTick(at)));
  byId('histogram').replaceChildren(chart, html('p', {}, ...ticks));
}
