// A selected box or line of the graph, as a filter. It names nodes and holds no index, so that a URL selects the same
// thing in a report that is written again.

/**
 * One node of a column, or all but the nodes in `except`.
 * @typedef {{column: number, node?: string, except?: string[]}} NodeSelector
 */

/**
 * One selector for a box. Two for a line, which also has an outcome and, if that is `allowed`, `labelled`.
 * @typedef {{ends: NodeSelector[], outcome?: Outcome, labelled?: boolean}} GraphSelection
 */

/** The audit escapes control characters, so no name holds a tab. @type {(node: GraphNode) => string} */
const getNodeKey = ({ name, kind, label, uid }) => [name, kind, label.join(','), uid || ''].join('\t').trimEnd();

/** @type {(box: Box) => NodeSelector} */
const getBoxSelector = ({ column, node, unfolded }) =>
  unfolded ? { column, except: unfolded.map(getNodeKey) } : { column, node: getNodeKey(node) };

/** @param {GraphSelection} selection */
function addSelection(selection) {
  updateFilter({ part: [...new Set([...view.getAll('part'), JSON.stringify(selection)])] });
}

/** @type {(box: Box) => void} */
const selectBox = (box) => addSelection({ ends: [getBoxSelector(box)] });

/** @param {Wire} wire */
function selectWire({ from, to, outcome, owners: wireOwners }) {
  const labelled = outcome === 'allowed' ? wireOwners.size > 0 : undefined;
  addSelection({ ends: [from, to].map(getBoxSelector), outcome, labelled });
}

/** @type {(selector: NodeSelector, column: number, node: GraphNode) => boolean} */
function matchesNode(selector, column, node) {
  if (selector.column !== column) return false;
  return selector.except ? !selector.except.includes(getNodeKey(node)) : selector.node === getNodeKey(node);
}

/** @type {(selection: GraphSelection) => (entry: Entry) => boolean} */
function compileSelection({ ends: [first, second], outcome, labelled }) {
  // A conversation's box stands for all of its records, also those that are on no line.
  if (!second && first.column === CONVERSATION_COLUMN) {
    return ({ uid, conversation }) =>
      matchesNode(first, CONVERSATION_COLUMN, { kind: 'conversation', name: conversation, label: [], uid });
  }
  const isSelected = report.edges.map((edge) => {
    const column = columnOf(edge);
    const matchesStart = matchesNode(first, column, report.nodes[edge.from]);
    const matchesEnd = matchesNode(second ?? first, column + 1, report.nodes[edge.to]);
    if (!second) return matchesStart || matchesEnd;
    const matchesLabel = labelled === undefined || labelled === edge.owners.length > 0;
    return matchesStart && matchesEnd && edge.outcome === outcome && matchesLabel;
  });
  return (entry) => entry.edges.some((edge) => isSelected[edge]);
}

/**
 * @param {string} text a `part` of the URL, which may have been cut or edited
 * @returns {{name: string, matches: (entry: Entry) => boolean}}
 */
function parseSelection(text) {
  try {
    /** @type {GraphSelection} */
    const selection = JSON.parse(text);
    const names = selection.ends.map(
      ({ column, node }) => node?.split('\t')[0] ?? `others in ${COLUMNS[column].title.toLowerCase()}`,
    );
    const name = names.join(' → ') + (selection.outcome ? `: ${selection.outcome}` : '');
    return { name, matches: compileSelection(selection) };
  } catch {
    return { name: 'invalid selection in the address', matches: () => false };
  }
}
