// The From and To fields.

const TIME_PATTERN = /^(\d{4}-\d\d-\d\d)(?:[T ]+(\d\d:\d\d)(?::(\d\d)(?:\.(\d+))?)?)? *(?:Z|UTC|([+-]\d\d:\d\d))?$/i;

/** @type {(at: number) => string} */
const formatMilliseconds = (at) => new Date(at).toISOString().slice(0, 23).replace('T', ' ');

/**
 * Returns the interval that `text` names, in milliseconds since 1970 and with `end` excluded: a date is a whole day.
 * @param {string} text
 * @returns {{start: number, end: number} | undefined} undefined if `text` is not a time
 */
function parseInterval(text) {
  const match = TIME_PATTERN.exec(text);
  if (!match) return undefined;
  const [, date, minutes, seconds, fraction = '', offset = 'Z'] = match;
  const milliseconds = fraction.padEnd(3, '0').slice(0, 3);
  const start = Date.parse(`${date}T${minutes ?? '00:00'}:${seconds ?? '00'}.${milliseconds}${offset}`);
  // Date.parse reads 30 February as a day in March.
  if (Number.isNaN(start) || !new Date(date).toISOString().startsWith(date)) return undefined;
  if (!minutes) return { start, end: start + 86_400_000 };
  return { start, end: start + (seconds ? 10 ** Math.max(3 - fraction.length, 0) : 60_000) };
}

/** The view's range. A field that has an error sets no bound. */
function getTimeRange() {
  /** @type {Record<string, string>} by field id */
  const errors = {};
  const [from, to] = ['From', 'To'].map((name) => {
    const text = getViewValue(name.toLowerCase()).trim();
    const interval = parseInterval(text);
    if (text && !interval)
      errors[name.toLowerCase()] = `${name} is ignored: expected 2027-01-31, or 2027-01-31 09:30:00, in UTC.`;
    return interval;
  });
  const start = from?.start ?? -Infinity;
  const end = to?.end ?? Infinity;
  if (start < end) return { start, end, errors };
  return { start, end: Infinity, errors: { to: 'To is ignored: it is earlier than From.' } };
}

function drawTimeErrors() {
  /** @type {Record<string, string>} */
  const errors = getTimeRange().errors;
  for (const id of ['from', 'to']) byId(id).setAttribute('aria-invalid', String(id in errors));
  byId('time-error').textContent = Object.values(errors).join(' ');
}
