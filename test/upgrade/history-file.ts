import { writeFileSync } from 'node:fs';
import { homedir, hostname, tmpdir } from 'node:os';
import { ROOT } from '../support/processes';

/** These name the machine that recorded a history, and replay does not read them. */
const REPLACED = { identity: 'recorder', stackTrace: '' };

function anonymous(name: string, value: any) {
  if (name in REPLACED) return REPLACED[name];
  return value?.kind === 'TASK_QUEUE_KIND_STICKY' ? { ...value, name: 'sticky' } : value;
}

/** One event to a line, so that a diff can be read. */
export function writeHistory(file: string, { events }: { events: object[] }) {
  const text = `{"events":[\n${events.map((event) => JSON.stringify(event, anonymous)).join(',\n')}\n]}\n`;
  const payloads = [...text.matchAll(/"data":"([^"]*)"/g)].map(([, data]) => Buffer.from(data, 'base64'));
  const everything = [text, ...payloads].join();
  const leak = [ROOT, `${homedir()}/`, `${tmpdir()}/`, `@${hostname()}`].find((own) =>
    everything.includes(own),
  );
  if (leak) throw new Error(`${file} would hold "${leak}". Take it out in ${__filename}.`);
  writeFileSync(file, text);
}
