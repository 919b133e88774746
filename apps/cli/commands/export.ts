import { randomUUID } from 'node:crypto';
import { createWriteStream, openSync, rmSync, statSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { z } from 'zod';
import { label } from '../../../protocol/fields';
import { InvalidInputError, parseInput } from '../../../protocol/problems';
import { periodSchema } from '../../../protocol/search';
import { normaliseText } from '../../../protocol/unicode';
import { isGap, NOTES, type Note } from '../../service/export/delivery';
import { type ExportSummary, exportDeliveries, FORMATS, type Format } from '../../service/export/export';
import { usageError } from '../context';
import { type CliCommand, EXIT, lines, type Result } from '../result';

interface Options {
  subject: string;
  from?: string;
  to?: string;
  out: string;
}

function periodFlags({ from, to }: Options): z.output<typeof periodSchema> {
  const parsed = periodSchema.safeParse({ from, to });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) => ({ field: `--${path.join()}`, message }));
  throw new InvalidInputError('usage', problems);
}

function chooseFormat(out: string): Format {
  const format = FORMATS.find((extension) => out.toLowerCase().endsWith(`.${extension}`));
  if (!format) throw usageError('--out', 'must end in .csv or .zip');
  const isFolder = (path: string): boolean =>
    statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
  if (isFolder(out) || !isFolder(dirname(out)))
    throw usageError('--out', 'must be a file in a folder that exists');
  return format;
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** The file has its name only once it is whole and on disk. It holds personal data, so it is its owner's alone. */
async function writeWhole(path: string, content: Readable): Promise<void> {
  const partial = join(dirname(path), `z29c-export-${randomUUID().slice(0, 8)}.partial`);
  const discard = (): void => rmSync(partial, { force: true });
  const die = (signal: NodeJS.Signals): void => {
    discard();
    process.kill(process.pid, signal);
  };
  for (const signal of SIGNALS) process.once(signal, die);
  try {
    // Opened in one go, so that a signal is handled either before the file exists or after.
    await pipeline(content, createWriteStream(partial, { fd: openSync(partial, 'wx', 0o600), flush: true }));
    await rename(partial, path);
  } finally {
    discard();
    for (const signal of SIGNALS) process.off(signal, die);
  }
}

const some = (count: number, one: string, many = `${one}s`): string =>
  `${count.toLocaleString('en')} ${count === 1 ? one : many}`;

function describeExport(file: string, format: Format, summary: ExportSummary): Result {
  const notes = Object.entries(summary.notes) as [Note, number][];
  const complete = !notes.some(([note]) => isGap(note));
  const deliveries = (count: number): string => some(count, 'delivery', 'deliveries');
  const documents = format === 'zip' ? `, with ${some(summary.documents, 'document')}` : '';
  const text = lines(
    `Wrote ${file}: ${deliveries(summary.deliveries)} in ${some(summary.rows, 'row')}${documents}.`,
    !summary.deliveries &&
      'None of that subject is on record for that period. Check its spelling, and the dates.',
    notes.length && `${complete ? '' : 'The export is not complete. '}The column "note" marks these:`,
    ...notes.map(([note, count]) => `  ${deliveries(count)}: ${NOTES[note]}`),
  );
  return { json: { file, format, complete, ...summary }, text, exit: complete ? EXIT.done : EXIT.refused };
}

export const command: CliCommand<Options> = {
  configure(declared) {
    declared
      .requiredOption('--subject <subject>', 'whose deliveries')
      .option('--from <date>', 'recorded on this day in UTC or later, or from this instant')
      .option('--to <date>', 'recorded on this day in UTC or earlier, or before this instant')
      .requiredOption('--out <file>', 'a .csv, or a .zip that adds the documents and their evidence');
  },
  async run(_, options, context) {
    const subject = normaliseText(parseInput('usage', label, options.subject, ['--subject']));
    const [period, format] = [periodFlags(options), chooseFormat(options.out)];
    const finder = await context.finder();
    const statuses = await finder.complete({ subject, ...period });
    const { stream, summary } = exportDeliveries(format, statuses, finder.store);
    await writeWhole(options.out, stream);
    return describeExport(options.out, format, summary);
  },
};
