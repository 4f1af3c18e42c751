// Results go to stdout as Markdown, and progress to stderr.

export function printTable(title, head, rows) {
  const line = (cells) => `| ${cells.join(' | ')} |`;
  console.log([`\n## ${title}\n`, line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n'));
}

// Returns a function to call as each of `total` steps ends. A log gets a line for each tenth.
export function progress(name, total) {
  let done = 0;
  return () => {
    const text = `${name}: ${++done} of ${total}`;
    if (process.stderr.isTTY) process.stderr.write(`\r${text}${done === total ? '\n' : ''}`);
    else if (done === total || done % Math.ceil(total / 10) === 0) console.error(text);
  };
}
