// What page.cpp put in the page. The page's scripts are joined into one, in the order that CMakeLists.txt gives.
'use strict';

/** @typedef {'allowed' | 'released' | 'quarantined' | 'refused' | 'observed' | 'exposed' | 'gap'} Outcome */

/**
 * The fields of a record that the page acts on. It shows the others as they are.
 * @typedef {object} Entry
 * @property {number} id
 * @property {string} time
 * @property {string} kind
 * @property {string} verdict
 * @property {string} reason
 * @property {number} uid
 * @property {number} compartment
 * @property {string} conversation
 * @property {string} principal
 * @property {string} server
 * @property {string[]} label
 * @property {string} operation
 * @property {string} object
 * @property {string[]} object_label
 * @property {string} source
 * @property {string[]} source_label
 * @property {number} pid
 * @property {string} process
 * @property {number} count
 * @property {number[]} calls
 * @property {string[]} tools
 * @property {string} recipient
 * @property {string} target
 * @property {string[]} items
 * @property {string[]} item_owners
 * @property {string[]} exposed
 * @property {string} action
 * @property {string} channel
 * @property {string} zone
 * @property {string} hash
 * @property {number} quarantine
 * @property {boolean} observing
 * @property {string} would
 * @property {Outcome} outcome
 * @property {number} cascade_depth
 * @property {number[]} edges indexes into the report's edges
 * @property {number | null} chain an index into the report's chains
 * @property {number} at milliseconds since 1970
 */

/**
 * @typedef {object} HeldPayload
 * @property {number} id
 * @property {string} time
 * @property {string} expires
 * @property {string} state
 * @property {string} conversation
 * @property {string} principal
 * @property {string} server
 * @property {string} tool
 * @property {string} target
 * @property {string[]} owners
 * @property {string[]} items
 * @property {string} reason
 */

/** @typedef {'owner' | 'place' | 'peer' | 'recipient' | 'server' | 'conversation'} NodeKind */
/** @typedef {{kind: NodeKind, name: string, label: string[], uid: number}} GraphNode */
/** @typedef {{from: number, to: number, outcome: Outcome, owners: string[]}} GraphEdge */
/** @typedef {{id: number, causes: number[], stops: string}} ChainStep */

/**
 * @typedef {object} AuditReport
 * @property {string} host
 * @property {number} uid
 * @property {number} omitted
 * @property {Record<string, number>} measures
 * @property {GraphNode[]} nodes
 * @property {GraphEdge[]} edges
 * @property {HeldPayload[]} quarantine
 * @property {string} quarantine_error
 * @property {string[]} fields
 * @property {unknown[]} values
 * @property {number[][]} rows for each field, an index into the values
 * @property {number[][]} earlier_rows the records of the chains that precede the report's period
 * @property {ChainStep[][]} chains the last step stands for each record that has the chain
 */

/** @type {AuditReport} */
const report = JSON.parse(document.getElementById('data')?.textContent ?? '');

/** @type {(rows: number[][]) => Entry[]} */
function decodeRows(rows) {
  // Copies of one object share its layout. Objects grown a field at a time would each become a hash table.
  const blank = JSON.parse(JSON.stringify(Object.fromEntries([...report.fields, 'at'].map((field) => [field, null]))));
  return rows.map((row) => {
    const entry = { ...blank };
    row.forEach((value, field) => (entry[report.fields[field]] = report.values[value]));
    entry.at = Date.parse(entry.time);
    if (entry.kind === 'gap') entry.outcome = 'gap';
    return entry;
  });
}

const entries = decodeRows(report.rows);
const earlierEntries = decodeRows(report.earlier_rows);

/** @type {Map<number, Entry> | undefined} Built by the first look-up. */
let entriesById;

/** @param {number} id */
function findEntry(id) {
  entriesById ??= new Map(entries.concat(earlierEntries).map((entry) => [entry.id, entry]));
  return entriesById.get(id);
}

// A reload of the policy has a uid, but no conversation.
const userIds = [...new Set(entries.filter((entry) => entry.conversation).map((entry) => entry.uid))];
userIds.sort((a, b) => a - b);
const hasSeveralUsers = userIds.length > 1;
const gaps = entries.filter((entry) => entry.kind === 'gap');

const unenforced = entries.filter((entry) => entry.observing);

/** From the mildest. */
const OUTCOMES = /** @type {Outcome[]} */ ([
  'allowed', 'gap', 'released', 'quarantined', 'refused', 'observed', 'exposed',
]).filter(
  (outcome) => (outcome !== 'observed' || unenforced.length > 0) && (outcome !== 'gap' || gaps.length > 0),
);

/** @param {(entry: Entry) => string | string[]} namesOf */
function distinctNames(namesOf) {
  return [...new Set(entries.flatMap(namesOf))].filter(Boolean).sort();
}

const OWNER_FIELDS = /** @type {const} */ (['label', 'object_label', 'source_label', 'item_owners']);

/** @type {(entry: Entry) => string[]} */
const getOwners = (entry) => entry.label.concat(entry.object_label, entry.source_label, entry.item_owners);

const owners = distinctNames(getOwners);

/**
 * @param {Outcome} a
 * @param {Outcome} b
 */
function worse(a, b) {
  return OUTCOMES.indexOf(a) >= OUTCOMES.indexOf(b) ? a : b;
}

/**
 * @template K, V
 * @param {Map<K, V>} map
 * @param {K} key
 * @param {() => V} make
 */
function findOrAdd(map, key, make) {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}
