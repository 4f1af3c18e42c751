// A record's outcome and reason code, in words.

/** @type {(names: string[]) => string} */
const formatList = (names) => new Intl.ListFormat('en').format(names);

/** @type {(label: string[]) => string} */
const describeLabel = (label) => (label.length > 0 ? `labelled ${formatList(label)}` : 'unlabelled');

/** @type {(entry: Entry) => string} */
const describeItems = ({ items, item_owners: itemOwners }) =>
  `the ${items.length === 1 ? 'item' : 'items'} ${formatList(items)}` +
  (itemOwners.length > 0 ? ` of ${formatList(itemOwners)}` : '');

/** @param {Entry} entry */
function describeWriteDown({ label, object_label: objectLabel }) {
  const missingOwners = label.filter((owner) => !objectLabel.includes(owner));
  const data = missingOwners.length > 0 ? `data of ${formatList(missingOwners)}` : 'labelled data';
  return `The server held ${data}, and the destination is ${describeLabel(objectLabel)}.`;
}

/** @param {Entry} entry */
function describeAboveCeiling({ kind, principal, object_label: objectLabel }) {
  if (kind !== 'flow') return `The conversation holds data for which the principal ${principal} is not cleared.`;
  return (
    `It is ${describeLabel(objectLabel)}, which is above what the server may hold: the principal ${principal} is ` +
    "not cleared for it, its lease is narrowed, or the server's output goes to a lower file or socket."
  );
}

/** @type {Map<string, string | ((entry: Entry) => string)>} */
const REASON_TEXTS = new Map(
  Object.entries({
    'write-down': describeWriteDown,
    'above-ceiling': describeAboveCeiling,
    'held-file': 'The server would have gained a label while it had a lower file open for writing.',
    'read-only': 'The place is read-only in the policy.',
    unlisted: 'The policy lists no place there, and only listed places are writable.',
    hidden: "The policy and papc's state are closed to servers.",
    'cross-label': (/** @type {Entry} */ entry) =>
      entry.source
        ? `The old name is ${describeLabel(entry.source_label)}, and the new one ${describeLabel(entry.object_label)}.`
        : 'The old name and the new one have different labels.',
    anchored: 'It would create, move or remove a place, or a directory that leads to one.',
    'hard-link': 'The file has a hard link under another label, so it cannot be changed.',
    'special-file': "A server's FIFOs, sockets and devices must be in its own /tmp or /dev.",
    unplaced: 'The place could not be determined: the path is too long, or its directory or mount was moved.',
    'no-room': 'A limit was reached: on files open for writing, on unanswered calls, or on what papc can store.',
    'host-service':
      'The address is on this host and is not a listed peer, and a local service could act for the server.',
    'peer-address': 'The port belongs to a listed peer.',
    'public-name': "The server held labelled data, and every process on the host can read a Unix socket's name.",
    narrowed: "The conversation's lease was narrowed after untrusted content entered it, and no longer permits this.",
    'unread-peer': 'The peer holds labelled data, and the server had not connected to it.',
    abstract: "The sender held data that the destination may not have, so only the policy's own words may go on.",
    item: (/** @type {Entry} */ entry) =>
      `The message held ${entry.items.length > 0 ? describeItems(entry) : 'an item'}, which its destination may not have raw.`,
    rewrite: 'The message went to a lower label, which its owner permits once its items are replaced.',
    risk: "The message's risk score reached the policy's threshold.",
    instruction: 'The message held text that reads as an instruction.',
    poison: 'The message held text that reads as an instruction, and was bound for a destination that others read.',
    'external-content': 'The message came from outside, and held an instruction or an item.',
    'invalid-safe-view': 'The message may not go on as it is, and no valid safe view could be made of it.',
    'unlisted-argument':
      "The conversation holds labelled data, and an argument is not among the server's release_values.",
    'unlisted-tool': "The message may not go on as it is, and its tool is not in the server's profile.",
    'item-in-target': (/** @type {Entry} */ entry) =>
      `The path or recipient held ${describeItems(entry)}, and a replacement would change the destination.`,
    'would-edit': 'The message may not go on as it is, and a safe view never edits existing content.',
    'would-overwrite': 'The message may not go on as it is, and a safe view never overwrites other content.',
    'would-lose-original': 'The conversation saw the file with parts withheld, and writing all of it would lose them.',
    approved: 'A person approved the quarantined message.',
    'approval-used': 'The approval of this message had already been used.',
    topology: "The policy's topology has no edge from this principal to the recipient.",
    'unknown-recipient': 'The recipient is not a principal, so it has no mailbox.',
    'no-server': 'No copy of the server was available at a label that may take the message.',
    'not-raised': "The receiver could not be given the message's label.",
    'not-started': 'The server could not be started.',
    'not-loaded': "The new policy had errors, which are in the daemon's log. The previous one stayed in force.",
    malformed: 'The line was not valid JSON-RPC, was ambiguous, or was over a limit.',
  }),
);

/** @param {Entry} entry */
function describeOutcome(entry) {
  if (entry.kind === 'gap' && entry.reason?.includes('audit_share')) {
    return 'These records were removed from a full audit, since their user held more than limits.audit_share of it.';
  }
  if (entry.kind === 'gap' && entry.reason) return 'These records were lost with a damaged audit database.';
  if (entry.kind === 'gap') return 'The audit had no room for these events: they came too fast, or the disk was full.';
  if (entry.outcome === 'exposed') return `These items went on raw: ${entry.exposed.join(', ')}.`;
  if (entry.outcome === 'quarantined') return 'The original did not go on.';
  if (entry.action === 'safe-view' && !entry.would) return 'A safe view went on in place of the original.';
  return '';
}

/** Returns '' for a record that needs no explanation. @param {Entry} entry */
function describeReason(entry) {
  const text = REASON_TEXTS.get(entry.reason) ?? '';
  const wouldHave = { refuse: 'refused', block: 'blocked', quarantine: 'quarantined' }[entry.would] ?? 'replaced';
  return [
    typeof text === 'string' ? text : text(entry),
    describeOutcome(entry),
    entry.would && `papc was only observing: enforcement would have ${wouldHave} it.`,
  ]
    .filter(Boolean)
    .join(' ');
}
