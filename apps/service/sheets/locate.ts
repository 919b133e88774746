// From a problem with a command's field to the cells that made it, in the words of someone who has only the sheet.
import type { Problem } from '../../../protocol/problems';
import { titleAt } from './column-types';
import { type Draft, quoted, type RowProblem } from './drafts';
import { fill, type Group, type Origin } from './fill';
import { EMPTY } from './reword';
import { listColumns, type Spec } from './spec';
import type { Path } from './spec-paths';

/** Advice that only a command's author could follow, and what a sheet's can do instead. */
const ADVICE: [RegExp, string][] = [
  [/give each as an item of a list$/, 'keep one, or put a semicolon between them'],
  [/^must match pattern .*/s, 'does not have the form that this column needs; correct it'],
  [/^is required; add it$/, 'is missing; give it a column or a text'],
];

const rephrase = (message: string): string =>
  ADVICE.reduce((text, [advice, instead]) => text.replace(advice, instead), message);

const parseField = (field: string): Path =>
  [...field.matchAll(/\[(\d+)\]|[^.[]+/g)].map(([name, index]) => (index ? Number(index) : name));

const spellOut = (name: string): string =>
  name.charAt(0).toUpperCase() +
  name.slice(1).replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** As the web app labels it, such as "Customer › Name". */
function formatField({ schema }: Spec, field: string): string {
  const path = parseField(field);
  const isData = path[0] === 'document' && (path[1] === 'data' || path[1] === 'about') && path.length > 2;
  const own = isData ? path.slice(2) : path.slice(path[0] === 'deliveries' && path.length > 2 ? 2 : 0);
  const titles = own.flatMap((part, at) => {
    if (typeof part === 'number' || (!isData && (part === 'params' || part === 'data'))) return [];
    return (isData && titleAt(schema, own.slice(0, at + 1))) || spellOut(part);
  });
  return titles.join(' › ') || 'The document';
}

function inSpec(spec: Spec, { field, message }: Problem): RowProblem {
  // Without its index, a fault under $rows is one problem rather than one for each row.
  const hint = field.replace(/(?<=\.data\b.*)\[\d+\]/g, '[]');
  // Only someone who writes a spec can misspell a field.
  if (message.startsWith('is not a known field')) return { message: `${hint}: ${message}` };
  return {
    message: `${formatField(spec, field)}${message.startsWith('"') ? ':' : ''} ${rephrase(message)}`,
    hint,
  };
}

const isRefused = ({ row, uses }: Origin): boolean => uses.some((use) => row.written[use] === undefined);

/** `item`: the one at fault, of several addresses in a cell. */
function inCells(
  spec: Spec,
  origin: Origin,
  { field, message }: Problem,
  isWarning: boolean,
  item?: string,
): RowProblem | undefined {
  if (isRefused(origin)) return undefined;
  const columns = listColumns(spec, origin.uses);
  const values = columns.map((index) => origin.row.values[index]);
  const place = {
    row: origin.row.number,
    column: columns.map((index) => spec.columns[index]?.name).join(', '),
  };
  // It begins with the file's whole name, of which the cell may be a part.
  if (field.endsWith('.file') && message.startsWith('"')) return { ...place, message, hint: field };
  if (values.some((value) => value !== ''))
    return {
      ...place,
      message: withCells((item ? [item] : values).map(quoted).join(', '), rephrase(message)),
      hint: field,
    };
  const said = `${formatField(spec, field)} ${message}`;
  if (isWarning) return { ...place, message: said, hint: field };
  return {
    ...place,
    message: message.startsWith('is needed') ? `is empty, but ${said}` : EMPTY,
    hint: field,
  };
}

export function createLocator(spec: Spec, group: Group): Draft['locate'] {
  const origins = new Map<string, Origin>();
  let command: unknown;
  return (problem, isWarning = false) => {
    const { field, message } = problem;
    if (message.startsWith('is not a known field')) return inSpec(spec, problem);
    command ??= fill(spec.command, group, { origins });
    // One cell may have become a list, as addresses do.
    const origin = origins.get(field) ?? origins.get(field.replace(/\[\d+\]$/, ''));
    if (origin?.uses.length) {
      const item = /^deliveries.*\]$/.test(field)
        ? parseField(field).reduce<unknown>(
            (node, part) => (typeof node === 'object' ? Reflect.get(node ?? {}, part) : undefined),
            command,
          )
        : undefined;
      return inCells(spec, origin, problem, isWarning, typeof item === 'string' ? item : undefined);
    }

    const [first] = [...origins].filter(
      ([inner, { uses }]) =>
        uses.length && (!field || inner.startsWith(`${field}.`) || inner.startsWith(`${field}[`)),
    );
    if (!first) return inSpec(spec, problem);
    // A list or an object may be wrong only because a cell that was refused is missing from it.
    if (isRefused(first[1])) return undefined;
    return { ...inSpec(spec, problem), row: first[1].row.number };
  };
}

/** Some messages begin with the value already. */
const withCells = (cells: string, message: string): string =>
  message.startsWith(cells) ? message : `${cells} ${message}`;
