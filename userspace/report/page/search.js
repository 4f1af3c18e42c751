// The search field's syntax: terms that must all match, each a word, a "quoted phrase" or a record's #id.

/** @type {Map<Entry, string>} Filled by the first search. */
const searchTexts = new Map();

/** @param {Entry} entry */
function getSearchText(entry) {
  return findOrAdd(searchTexts, entry, () =>
    [
      `${entry.kind} ${entry.operation} ${entry.object}`,
      entry.source,
      entry.target,
      entry.recipient,
      entry.process,
      entry.outcome,
      entry.reason,
      entry.action,
      entry.would,
      entry.channel,
      entry.zone,
      entry.conversation,
      entry.principal,
      entry.server,
      ...new Set(entry.tools),
      ...entry.items,
      ...getOwners(entry),
    ]
      .join('\n')
      .toLowerCase(),
  );
}

/** @type {(term: string) => (entry: Entry) => boolean} */
function compileTerm(term) {
  if (/^#\d+$/.test(term)) {
    const id = Number(term.slice(1));
    return (entry) => entry.id === id || entry.calls.includes(id);
  }
  // Identifiers match whole, or a short number would match most hashes. A pid or compartment of 0 means none.
  const number = /^\d+$/.test(term) ? Number(term) : NaN;
  return (entry) =>
    entry.uid === number ||
    (number > 0 && (entry.pid === number || entry.compartment === number)) ||
    entry.hash === term ||
    getSearchText(entry).includes(term);
}

/** Returns a predicate for each term. @param {string} query */
function compileSearch(query) {
  const terms = [...query.toLowerCase().matchAll(/"([^"]*)"?|\S+/g)].map(([word, phrase]) => phrase ?? word);
  return terms.filter(Boolean).map(compileTerm);
}
