// Draws the flow graph.

const MARKS = { allowed: '', gap: '', released: '✓', quarantined: '!', refused: '×', observed: '○', exposed: '▲' };
const shortFigure = new Intl.NumberFormat('en', { notation: 'compact' }).format;
const MIN_GRAPH_WIDTH = 880;
const ruler = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext('2d'));

/** A path keeps its end, and anything else its start. @type {(text: string, font: string, room: number) => string} */
function fitted(text, font, room) {
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  const letters = [...text];
  let shown = text;
  for (let kept = Math.min(letters.length, 80) - 1; kept > 0 && ruler.measureText(shown).width > room; --kept) {
    const end = letters.slice(-kept).join('');
    shown = text.startsWith('/') ? `…${end.replace(/^[^/]*(?=\/)/, '')}` : `${letters.slice(0, kept).join('')}…`;
  }
  return shown;
}

/** @param {Box} box */
function captionOf({ node, details, folded }) {
  if (folded.length > 0) return 'select to open';
  if (node.kind === 'conversation' && hasSeveralUsers) return `${node.uid}: ${[...details].join(', ')}`;
  if (node.kind !== 'place') return [...node.label, ...details].join(', ') || node.kind;
  const [only] = details;
  const files = details.size === 1 && only !== node.name ? only.replace(/.*\//, '') : counted(details.size, 'path');
  return [node.label.join(', '), files].filter(Boolean).join(' · ');
}

/** @type {(box: Box) => string} */
const getBoxKey = (box) => `${box.column}/${box.unfolded ? '' : getNodeKey(box.node)}`;

/** @param {Box} box */
function drawBox(box) {
  const { node } = box;
  const { x, width } = COLUMNS[box.column];
  const label = node.kind === 'owner' ? [node.name] : node.label;
  const caption = captionOf(box);
  const stripe = (GRAPH.boxHeight - 12) / label.length;
  const element = svg(
    'g',
    { class: `box ${box.folded.length > 0 ? 'folded' : ''} ${box.outcome}`, transform: `translate(${x} ${box.y})` },
    svg('title', {}, `${node.name}\n${caption}`),
    svg('rect', { class: 'frame', width, height: GRAPH.boxHeight, rx: 6 }),
    ...label.map((owner, index) =>
      svg('rect', { class: `stripe ${ownerTone(owner)}`, x: 5, y: 6 + index * stripe, width: 3, height: stripe }),
    ),
    svg('text', { class: 'name', x: 13, y: 18 }, fitted(node.name, '600 12.5px', width - 18)),
    svg('text', { class: 'caption', x: 13, y: 33 }, fitted(caption, '11px', width - 18)),
  );
  fill(element, { role: 'button', 'data-key': getBoxKey(box) }, []);
  return activated(element, () => selectBox(box));
}

/**
 * @param {Wire} wire
 * @param {{x: number, y: number}[]} badges where the badges drawn so far are
 */
function drawWire(wire, badges) {
  const { from, to, outcome, y1, y2 } = wire;
  const x1 = COLUMNS[from.column].x + COLUMNS[from.column].width;
  const x2 = COLUMNS[to.column].x;
  const middle = (x1 + x2) / 2;
  /** @type {(end: number) => string} */
  const curveTo = (end) => `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${end} ${y2}`;
  if (wire.edges.length === 0) return svg('path', { class: 'tie', d: curveTo(x2) });

  const label = [...wire.owners].sort();
  const isStopped = outcome === 'refused' || outcome === 'quarantined';
  const name = `${from.node.name} → ${to.node.name}`;
  const operations = wire.operationCount > wire.count ? ` (${counted(wire.operationCount, 'operation')})` : '';
  const thickness = (outcome === 'allowed' ? 1 : 1.8) + Math.min(Math.log10(wire.count) * 0.6, 2);
  const element = svg(
    'g',
    { class: `wire ${outcome === 'allowed' && label.length > 0 ? ownerTone(label[0]) : outcome}` },
    svg('title', {}, `${name}\n${figure(wire.count)} ${outcome}${operations}\n${label.join(', ') || 'no label'}`),
    svg('path', { class: 'reach', d: curveTo(x2) }),
    svg('path', { class: 'line', d: curveTo(x2 - 6), 'stroke-width': thickness }),
    svg('path', { class: 'head', d: isStopped ? `M${x2 - 6} ${y2 - 6}h3v12h-3z` : `M${x2} ${y2}l-7 -4v8z` }),
  );
  // An owner's wire has no badge, since the wires that leave its place count the same records.
  if (outcome !== 'allowed' && from.node.kind !== 'owner') {
    const text = `${MARKS[outcome]} ${shortFigure(wire.count)}`;
    const width = 10 + 6 * text.length;
    // Wires crowd together at places, so a badge takes the first free point from the server's end.
    const steps = [0.25, 0.5, 0.38, 0.62, 0.75].map((t) => (from.node.kind === 'server' ? t : 1 - t));
    // Clear of the boxes and of the arrowhead, also in a narrow gap.
    const [minX, maxX] = [x1 + width / 2 + 2, x2 - width / 2 - 9];
    const onWire = steps.map((t) => ({
      x: Math.min(Math.max(x1 * (1 - t) ** 3 + 3 * middle * t * (1 - t) + x2 * t ** 3, minX), maxX),
      y: y1 + (y2 - y1) * t * t * (3 - 2 * t),
    }));
    const points = [0, 6, -6, 12, -12, 18, -18].flatMap((offset) => onWire.map(({ x, y }) => ({ x, y: y + offset })));
    const free = points.find((point) =>
      badges.every((b) => Math.abs(b.x - point.x) > 30 || Math.abs(b.y - point.y) > 16),
    );
    const { x, y } = free ?? points[0];
    badges.push({ x, y });
    element.append(
      svg('rect', { x: x - width / 2, y: y - 8, width, height: 16, rx: 8 }),
      svg('text', { x, y: y + 3.7 }, text),
    );
  }
  fill(element, { role: 'button', 'data-key': [getBoxKey(from), getBoxKey(to), outcome, label.length > 0].join() }, []);
  return activated(element, () => selectWire(wire));
}

/** @type {(shown: Entry[], availableWidth: number) => void} */
function drawGraph(shown, availableWidth) {
  const width = Math.max(availableWidth, MIN_GRAPH_WIDTH);
  fitColumns(width);
  const { boxes, wires, height } = layOut(shown);
  if (boxes.length === 0) return byId('graph').replaceChildren(emptyNote('No data moved in these records.'));

  // The worst are drawn last, on top.
  wires.sort((a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome));
  /** @type {{x: number, y: number}[]} */
  const badges = [];
  // They have the first choice of a badge's position.
  const worstFirst = [...wires].reverse().map((wire) => /** @type {const} */ ([wire, drawWire(wire, badges)]));
  const drawn = new Map(worstFirst.reverse());
  const titles = COLUMNS.map(({ title, x }) => svg('text', { class: 'column', x, y: 24 }, title));
  const picture = svg('svg', { viewBox: `0 0 ${width} ${height}` }, ...titles, ...drawn.values());
  for (const box of boxes) {
    const element = picture.appendChild(drawBox(box));
    /** @type {(on: boolean) => void} */
    const point = (on) => {
      picture.classList.toggle('pointing', on);
      for (const wire of box.wires) drawn.get(wire)?.classList.toggle('near', on);
    };
    element.onpointerenter = () => point(true);
    element.onpointerleave = () => point(false);
  }
  byId('graph').replaceChildren(picture);
  setTabStop(picture, picture.querySelector('.box'));
}

function drawLegend() {
  const key = [
    ['allowed', 'no label'],
    ['owner-0', "an owner's data"],
    ...OUTCOMES.filter((name) => MARKS[name]).map((name) => [name, name]),
  ];
  byId('legend').append(...key.map(([tone, text]) => html('span', { class: tone }, text)));
}
