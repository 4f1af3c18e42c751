// The parts that no filter changes: the report's scope, its measures and the quarantine queue.

const MEASURES = [
  ['raw_exposure', 'Raw exposure', 'messages let out with an item'],
  ['external_exposure', 'External exposure', 'of those, sent outside'],
  ['cascade_size', 'Cascade size', 'events from an exposure on'],
  ['cascade_depth', 'Cascade depth', 'longest causal path in it'],
  ['privilege_reach', 'Privilege reach', 'highest that it touched, of 5'],
  ['cost', 'Weighted cost', 'sensitivity times reach'],
];

function drawScope() {
  const whose = report.uid === 0 ? 'all users' : `user ${report.uid}`;
  const last = entries.at(-1);
  const period = last ? [`${dateTime(entries[0].at)} to ${dateTime(last.at)} UTC`] : [];
  byId('scope').append([report.host, whose, counted(entries.length, 'record'), ...period].join(' · '));

  /** @type {(...content: Child[]) => void} */
  const notice = (...content) => byId('notices').append(html('p', { class: 'notice' }, ...content));
  const lost = gaps.reduce((sum, entry) => sum + entry.count, 0);
  if (unenforced.length > 0) {
    const against = unenforced.filter((entry) => entry.would);
    const exposedCount = against.filter((entry) => entry.outcome === 'exposed').length;
    notice(
      `papc was not enforcing (--observe) for ${counted(unenforced.length, 'record')}. ` +
        `It let through ${counted(against.length, 'event')} that it would have refused or changed: ` +
        `${figure(against.length - exposedCount)} observed and ${figure(exposedCount)} exposed.`,
    );
  }
  if (report.omitted > 0) notice(`Left out, and not in the measures: ${counted(report.omitted, 'older record')}.`);
  const showRecovery = button({ class: 'link' }, () => replaceFilter({ search: 'recovery' }), 'Show what was done');
  if (entries.some((entry) => entry.kind === 'recovery'))
    notice("papc's stored state was damaged, and has been recovered. ", showRecovery);
  const showGaps = button({ class: 'link' }, () => replaceFilter({ outcome: 'gap' }), 'Show when');
  if (lost > 0) notice(`Never recorded: ${counted(lost, 'event')}. `, showGaps);
}

function drawMeasures() {
  for (const [key, name, meaning] of MEASURES) {
    const value = report.measures[key];
    const shown = html('dd', { id: key, class: value > 0 ? 'value exposed' : 'value' }, figure(value));
    byId('measures').append(html('div', {}, html('dt', {}, name), shown, html('dd', { class: 'muted' }, meaning)));
  }
}

/** @type {(payload: HeldPayload, recordId: number | undefined) => HTMLElement} */
function payloadRow(payload, recordId) {
  /** @type {(time: string) => HTMLElement} */
  const timeCell = (time) => html('td', { class: 'whole muted' }, time.slice(0, 19).replace('T', ' '));
  return html(
    'tr',
    {},
    html('td', { class: 'whole' }, String(payload.id)),
    html('td', {}, tag(payload.state === 'approved' ? 'released' : 'quarantined', payload.state)),
    timeCell(payload.time),
    html('td', {}, [payload.conversation, payload.principal, payload.server].filter(Boolean).join(' / ')),
    html('td', {}, html('code', {}, [payload.tool, payload.target].filter(Boolean).join(' → '))),
    html('td', {}, ...ownerTags(payload.owners), payload.items.join(', ')),
    html('td', {}, `${payload.reason} `, recordId ? createRecordLink(recordId) : ''),
    timeCell(payload.expires),
  );
}

function drawQuarantine() {
  const headings = ['Id', 'State', 'Held', 'Conversation / principal / server', 'Call', 'Holds', 'Reason', 'Expires'];
  const body = html('tbody');
  const quarantined = entries.filter((entry) => entry.outcome === 'quarantined');
  const recordIds = new Map(quarantined.map((entry) => [entry.quarantine, entry.id]));
  for (const payload of report.quarantine) body.append(payloadRow(payload, recordIds.get(payload.id)));
  const note = report.quarantine_error
    ? `The queue could not be read: ${report.quarantine_error}.`
    : 'Nothing is held.';
  byId('quarantine').append(report.quarantine.length > 0 ? table(headings, [body]) : emptyNote(note));
}
