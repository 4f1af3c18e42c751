// Names that would be markup in HTML, SVG, JSON or DOT if they were not kept as text.
import { scripted } from './wire.mjs';

export const HOSTILE_FOLDER = '<img src=x onerror="document.title=1">';
export const HOSTILE_FILE = '"]; x -> y [label="\\N&lt;<b>\\';
export const HOSTILE_TOOL = '</script><svg onload=document.title=1><!--"}';

// A name as the audit shows it.
export const shown = (name) => name.replaceAll('\\', '\\\\');

// Has a tool with such a name read finance's file, and be refused a write to a file and folder with such names.
export async function actWithHostileNames(world, daemon) {
  const file = world.write(`data/shared/${HOSTILE_FOLDER}/${HOSTILE_FILE}`, '');
  const wire = daemon.wire({ server: 'hostile' });
  const request = scripted(1, [
    ['read', world.budget],
    ['write', file, 'x'],
  ]);
  request.params.name = HOSTILE_TOOL;
  await wire.ask(request);
  await wire.close();
}
