import { extname } from 'node:path';
import { parseJson, readJsonFile } from '../../../config/json-file';
import { readYamlFile } from '../../../config/yaml-file';
import { destinationType } from '../../../destinations/destinations';
import { mailParams } from '../../../destinations/mail/params';
import { localeFormats } from '../../../documents/locales';
import { documentSettings } from '../../../documents/settings';
import type { Fix } from '../../../protocol/batch-api';
import { InvalidInputError, problemsOf } from '../../../protocol/problems';
import { checkRowCount, readText, refuseFile } from './batch-file';
import { type BatchChecks, type CheckedBatch, checkBatch } from './check-batch';
import { compileSpec } from './compile-spec';
import type { Draft, Drafts, RowProblem } from './drafts';
import { LONG_ROW, MAX_LINES, MAX_ROW_CHARACTERS } from './limits';
import { parseSettings } from './spec-settings';
import { specSubject } from './spec-subject';
import { readTable } from './table';
import { tableDrafts } from './table-drafts';

export interface ReadOptions {
  spec?: string;
  locale?: string;
  encoding?: string;
  sheet?: string;
  fixes?: Fix[];
}

export interface BatchServices extends BatchChecks {
  /** Whose the rows are, where the spec need not say. */
  subject?: string;
  /** Runs `work`, which calls `step` once for each of `total` commands. */
  withProgress?<Value>(total: number, work: (step: () => void) => Promise<Value>): Promise<Value>;
}

const holdsCommands = (path: string): boolean =>
  ['.jsonl', '.ndjson', '.json'].includes(extname(path).toLowerCase());

function refuseOption(field: string, message: string): never {
  throw new InvalidInputError('usage', [{ field, message }]);
}

const toDraft = (command: unknown, row: number): Draft => ({
  rows: [row],
  command,
  locate: ({ field, message }) => ({ row, message: `${field || 'the command'} ${message}` }),
});

/** A list, or a command that is spread over several lines. No file of JSON Lines begins like that. */
const ONE_VALUE = /^\s*(\[|\{[ \t]*[\r\n])/;

/** A row is a command's place in the list. */
function listDrafts(path: string): Drafts {
  const commands = [readJsonFile('batch', path)].flat();
  checkRowCount(path, commands.length);
  const drafts = commands.map((command, index) => toDraft(command, index + 1));
  return { count: drafts.length, drafts, problems: [], warnings: [] };
}

/** JSON Lines: a command on each line. */
function lineDrafts(path: string, text: string): Drafts {
  const lines = text.split(/\r\n?|\n/, MAX_LINES + 1);
  const count = lines.filter((line) => line.trim()).length;
  checkRowCount(path, count, lines.length);
  const problems: RowProblem[] = [];

  function* drafts(): Generator<Draft> {
    for (const [index, line] of lines.entries()) {
      if (!line.trim()) continue;
      const row = index + 1;
      if (line.length > MAX_ROW_CHARACTERS) refuseFile(path, `row ${row} ${LONG_ROW}`);
      let command: unknown;
      const [mistake] = problemsOf(() => {
        command = parseJson('command', path, line, row);
      });
      if (mistake) {
        const message = `is not one whole command in JSON: at ${mistake.field.split(', ').at(-1)}, ${mistake.message}`;
        problems.push({ row, message });
        continue;
      }
      yield toDraft(command, row);
    }
  }
  return { count, drafts: drafts(), problems, warnings: [] };
}

async function readDrafts(
  path: string,
  options: ReadOptions,
  { documents, config, subject }: BatchServices,
): Promise<Drafts> {
  if (holdsCommands(path)) {
    if (options.spec) refuseOption('--spec', 'is for spreadsheets; leave it out for a file of commands');
    const text = readText(path, options.encoding);
    return /\.json$/i.test(path) && ONE_VALUE.test(text) ? listDrafts(path) : lineDrafts(path, text);
  }
  if (!options.spec)
    refuseOption('--spec', 'is needed to turn rows into commands; a file of commands must end in .jsonl');
  const written = readYamlFile('spec', options.spec);
  const stated = parseSettings(written).$file;
  const { locale: tag = stated.locale, encoding = stated.encoding, sheet = stated.sheet, fixes } = options;
  const locale = tag === undefined ? undefined : localeFormats(tag);
  if (tag !== undefined && !locale) refuseOption('--locale', 'must be a tag such as en-GB, en-US or de');

  const owner = subject ?? specSubject(written, config);
  const schemas = new Map((await documents.templates(owner)).map(({ name, schema }) => [name, schema]));
  const mayBeMail = (destination: string): boolean =>
    ((config && destinationType(config, destination))?.params ?? mailParams) === mailParams;
  const spec = compileSpec(written, {
    schemas,
    mayBeMail,
    hasDefaults: Boolean(config?.written(['defaults'])),
  });
  if (spec.template !== undefined && !schemas.has(spec.template)) {
    throw new InvalidInputError('spec', await documents.check(spec.template, {}, owner));
  }
  const defaults = config && documentSettings(config).defaults;
  return tableDrafts(spec, await readTable(path, spec, { locale, encoding, sheet, fixes }), (stated) =>
    defaults?.(subject ?? stated, spec.template ?? ''),
  );
}

/** Reads and checks every row. It needs no Temporal, and records nothing. */
export async function readBatch(
  path: string,
  options: ReadOptions,
  services: BatchServices,
): Promise<CheckedBatch> {
  const drafts = await readDrafts(path, options, services);
  const check = (step?: () => void): Promise<CheckedBatch> => checkBatch(path, drafts, services, step);
  const batch = await (services.withProgress?.(drafts.count, check) ?? check());
  if (!batch.commands.length && !batch.problems.length)
    refuseFile(path, 'has no rows to send; export it again');
  return batch;
}
