// Arranges the graph in six columns, so that data always moves from left to right. A server that both takes data in
// and sends it out is drawn twice, on either side of its conversations.

/**
 * @typedef {object} Box
 * @property {number} column
 * @property {GraphNode} node
 * @property {GraphNode[]} folded the nodes that it stands for, if not its own
 * @property {GraphNode[]} [unfolded] the other nodes of its column, if it stands for several
 * @property {Set<string>} details a place's files, or the principals of a server or conversation
 * @property {Outcome} outcome the worst that was bound for it
 * @property {number} weight how much it deserves to be shown
 * @property {Wire[]} wires
 * @property {number} y
 */

/**
 * @typedef {object} Wire
 * @property {Box} from
 * @property {Box} to
 * @property {Outcome} outcome
 * @property {Set<string>} owners
 * @property {number} count of records
 * @property {number} operationCount more than `count` if a record stands for repeated flows
 * @property {number[]} edges none for a tie, which only shows whose server it is
 * @property {number} y1
 * @property {number} y2
 */

// Each column's share of the graph's width, and that of the gap after it. fitColumns() sets `x` and `width`.
const COLUMNS = [
  { title: 'OWNER', share: 78, gapShare: 28 },
  { title: 'READ FROM', share: 150, gapShare: 58 },
  { title: 'BY SERVER', share: 96, gapShare: 54 },
  { title: 'CONVERSATION', share: 106, gapShare: 72 },
  { title: 'TO SERVER', share: 96, gapShare: 72 },
  { title: 'SENT TO', share: 150, gapShare: 0 },
].map((column) => ({ ...column, x: 0, width: 0 }));
const CONVERSATION_COLUMN = 3;
const GRAPH = { top: 38, boxHeight: 42, pitch: 54, mostRows: 12 };

/** Gives the columns their positions, so that the text keeps its size at any width. @param {number} graphWidth */
function fitColumns(graphWidth) {
  const margin = 16;
  const unit = (graphWidth - 2 * margin) / COLUMNS.reduce((sum, { share, gapShare }) => sum + share + gapShare, 0);
  let x = margin;
  for (const column of COLUMNS) {
    column.x = x;
    column.width = column.share * unit;
    x += column.width + column.gapShare * unit;
  }
}

/** A conversation's name is only its user's. @type {(uid: number, name: string) => string} */
const conversationKey = (uid, name) => `${uid}/${name}`;

/** The column that an edge leaves. @param {GraphEdge} edge */
function columnOf(edge) {
  const [from, to] = [report.nodes[edge.from].kind, report.nodes[edge.to].kind];
  if (from === 'server') return to === 'conversation' ? 2 : 4;
  return from === 'owner' ? 0 : from === 'conversation' ? 3 : 1;
}

/** @type {(column: number, node: GraphNode) => Box} */
function newBox(column, node) {
  return { column, node, folded: [], details: new Set(), outcome: 'allowed', weight: 0, wires: [], y: 0 };
}

/** @type {(from: Box, to: Box, outcome: Outcome) => Wire} */
function newWire(from, to, outcome) {
  return { from, to, outcome, owners: new Set(), count: 0, operationCount: 0, edges: [], y1: 0, y2: 0 };
}

/**
 * A box for each node, and a wire for each edge, that the records are on.
 * @param {Entry[]} shown
 */
function gather(shown) {
  /** @type {Map<number, Box>[]} */
  const columns = COLUMNS.map(() => new Map());
  /** @type {(column: number, node: number) => Box} */
  const boxOf = (column, node) => findOrAdd(columns[column], node, () => newBox(column, report.nodes[node]));
  /** @type {Map<number, Wire>} */
  const wires = new Map();
  /** @type {Map<Box, Map<string, Entry>>} For each server, a record of each conversation that it served. */
  const conversationsOf = new Map();

  for (const entry of shown) {
    for (const number of entry.edges) {
      const wire = findOrAdd(wires, number, () => {
        const edge = report.edges[number];
        const column = columnOf(edge);
        const made = newWire(boxOf(column, edge.from), boxOf(column + 1, edge.to), edge.outcome);
        return { ...made, owners: new Set(edge.owners), edges: [number] };
      });
      wire.count += entry.count;
      for (const box of [wire.from, wire.to]) {
        const { kind } = box.node;
        const path = entry.kind !== 'flow' ? entry.target : (box.column === 1 && entry.source) || entry.object;
        if (kind === 'place') box.details.add(path);
        if (kind === 'server' || kind === 'conversation') box.details.add(entry.principal);
        if (kind !== 'server') continue;
        findOrAdd(conversationsOf, box, () => new Map()).set(conversationKey(entry.uid, entry.conversation), entry);
      }
    }
  }
  return { columns: columns.map((boxes) => [...boxes.values()]), wires: [...wires.values()], conversationsOf };
}

/**
 * Keeps the boxes that matter most in a long column, and puts one in place of the rest.
 * @param {Box[]} boxes
 * @param {Map<Box, Box>} standIns
 */
function foldColumn(boxes, standIns) {
  boxes.sort((a, b) => b.weight - a.weight);
  if (boxes.length <= GRAPH.mostRows) return;
  const rest = boxes.splice(GRAPH.mostRows - 1);
  const node = { kind: rest[0].node.kind, name: `${figure(rest.length)} more`, label: [], uid: 0 };
  /** @type {Box} */
  const standIn = { ...newBox(rest[0].column, node), folded: rest.map((box) => box.node) };
  standIn.unfolded = boxes.map((box) => box.node);
  for (const box of rest) standIns.set(box, standIn);
  boxes.push(standIn);
}

/**
 * Joins the wires that would lie on top of each other, and gives each to its boxes.
 * @param {Wire[]} wires
 * @param {Map<Box, Box>} standIns
 */
function joinWires(wires, standIns) {
  /** @type {Wire[]} */
  const joined = [];
  for (const wire of wires) {
    const [from, to] = [wire.from, wire.to].map((box) => standIns.get(box) ?? box);
    const alike = (/** @type {Wire} */ other) =>
      other.outcome === wire.outcome && (wire.outcome !== 'allowed' || !other.owners.size === !wire.owners.size);
    let kept = from.wires.find((other) => other.to === to && (wire.edges.length === 0 || alike(other)));
    if (!kept) {
      kept = newWire(from, to, wire.outcome);
      for (const list of [joined, from.wires, to.wires]) list.push(kept);
    }
    kept.edges.push(...wire.edges);
    for (const owner of wire.owners) kept.owners.add(owner);
    if (from.node.kind !== 'owner') to.outcome = worse(to.outcome, wire.outcome);
  }
  return joined;
}

/**
 * Moves each box toward the middle of its neighbours, a few times each way, so that few wires cross.
 * @param {Box[][]} columns
 * @param {number} rows
 */
function placeBoxes(columns, rows) {
  /** @type {(boxes: Box[]) => void} */
  const stack = (boxes) =>
    boxes.forEach((box, row) => (box.y = GRAPH.top + (row + (rows - boxes.length) / 2) * GRAPH.pitch));
  /** @type {(box: Box, side: 'from' | 'to') => number} */
  const pull = (box, side) => {
    const others = box.wires.map((wire) => wire[side]).filter((other) => other !== box);
    return others.length > 0 ? others.reduce((sum, other) => sum + other.y, 0) / others.length : box.y;
  };
  columns.forEach(stack);
  for (const side of /** @type {const} */ (['from', 'to', 'from', 'to', 'from'])) {
    for (const boxes of side === 'from' ? columns : [...columns].reverse())
      stack(boxes.sort((a, b) => a.folded.length - b.folded.length || pull(a, side) - pull(b, side)));
  }
}

/** Spreads a box's wires along its sides. @param {Box} box */
function placeWires(box) {
  /** @type {(index: number, count: number) => number} */
  const port = (index, count) => box.y + (GRAPH.boxHeight * (index + 0.5)) / count;
  const leaving = box.wires.filter((wire) => wire.from === box).sort((a, b) => a.to.y - b.to.y);
  const arriving = box.wires.filter((wire) => wire.to === box).sort((a, b) => a.from.y - b.from.y);
  leaving.forEach((wire, index) => (wire.y1 = port(index, leaving.length)));
  arriving.forEach((wire, index) => (wire.y2 = port(index, arriving.length)));
}

/**
 * Counts a record once on a wire, even if it is on several of its edges.
 * @type {(shown: Entry[], wires: Wire[]) => void}
 */
function countRecords(shown, wires) {
  const wiresByEdge = new Map(wires.flatMap((wire) => wire.edges.map((edge) => [edge, wire])));
  for (const entry of shown) {
    entry.edges.forEach((edge, index) => {
      const wire = /** @type {Wire} */ (wiresByEdge.get(edge));
      if (index > 0 && entry.edges.slice(0, index).some((earlier) => wiresByEdge.get(earlier) === wire)) return;
      wire.count += 1;
      wire.operationCount += entry.count;
    });
  }
}

/** @param {Entry[]} shown */
function layOut(shown) {
  const { columns, wires, conversationsOf } = gather(shown);
  for (const wire of wires) {
    // Any refusal outranks any label, and any label outranks any amount of clean traffic.
    const weight = OUTCOMES.indexOf(wire.outcome) * 200 + (wire.owners.size > 0 ? 100 : 0) + Math.log2(1 + wire.count);
    for (const box of [wire.from, wire.to]) box.weight = Math.max(box.weight, weight);
  }

  // Clean work raises no conversation, so it has no edge to one.
  const conversations = new Map(columns[3].map((box) => [conversationKey(box.node.uid, box.node.name), box]));
  for (const [server, served] of conversationsOf) {
    for (const [key, entry] of served) {
      const conversation = findOrAdd(conversations, key, () => {
        const box = newBox(3, { kind: 'conversation', name: entry.conversation, label: [], uid: entry.uid });
        columns[3].push(box);
        return box;
      });
      conversation.details.add(entry.principal);
      const [from, to] = server.column < 3 ? [server, conversation] : [conversation, server];
      wires.push(newWire(from, to, 'allowed'));
    }
  }

  /** @type {Map<Box, Box>} */
  const standIns = new Map();
  for (const boxes of columns) foldColumn(boxes, standIns);
  const joined = joinWires(wires, standIns);
  countRecords(shown, joined);
  const rows = Math.max(...columns.map((boxes) => boxes.length));
  placeBoxes(columns, rows);
  columns.flat().forEach(placeWires);
  return { boxes: columns.flat(), wires: joined, height: GRAPH.top + rows * GRAPH.pitch + 4 };
}
