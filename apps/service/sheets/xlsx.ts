// Reads the cells of an XLSX file as a stream, and nothing else of it. ../README.md says why no library does this.
import { posix } from 'node:path';
import { getBOMEncoding } from '@exodus/bytes/encoding.js';
import { dateToSerial } from 'numfmt';
import sax from 'sax';
import { type Entry, fromBufferPromise } from 'yauzl';
import {
  LONG_CELL,
  LONG_ROW,
  MAX_CELL_CHARACTERS,
  MAX_COLUMNS,
  MAX_FILE_MB,
  MAX_ROW_CHARACTERS,
} from './limits';

export interface XlsxCell {
  /** From 1. */
  row: number;
  /** From 0. */
  column: number;
  hidden: boolean;
  /** Missing for a formula that was never calculated. */
  value: string | number | boolean | undefined;
  isError: boolean;
  /** A number format, or the id of a built-in one. */
  format: string | number;
  /** Older Excel for Mac counts days from 1904. This many days make its dates count from 1900. */
  dayOffset: number;
}

export interface XlsxSheet {
  name: string;
  hidden: boolean;
  /** Skips empty cells. Reading stops soon after `isDone` turns true. */
  read(onCell: (cell: XlsxCell) => void, isDone?: () => boolean): Promise<void>;
}

/** Its message follows the file's name. */
export class WorkbookLimitError extends Error {}

/** Room for the most rows of a batch, with some twenty cells in each. */
const MAX_XML_MB = 200;
/** Shared texts and styles, which are held whether or not a cell uses them. */
const MAX_LIST_ITEMS = 2_000_000;
/** Rich text in a cell lies seven deep. */
const MAX_DEPTH = 100;
const SPLIT = 'split it, or save its sheet as CSV UTF-8';
const DAYS_FROM_1900_TO_1904 = 1462;

type Attributes = Record<string, string | undefined>;

/** `path` holds the names of the open elements, without their namespace prefixes. */
interface XmlVisitor {
  open?(name: string, attributes: Attributes, path: string[]): void;
  text?(text: string, path: string[]): void;
  close?(name: string): void;
  isDone?(): boolean;
}

type ReadPart = (name: string, visitor: XmlVisitor) => Promise<void>;

const isTrue = (attribute: string | undefined): boolean => attribute === '1' || attribute === 'true';

/** XML cannot hold every character, so a workbook writes some as `_x000D_`. XML's own line ends count as one. */
const unescaped = (text: string): string =>
  text
    .replace(/\r\n?/g, '\n')
    .replace(/_x([\da-f]{4})_/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));

/** `rPh` holds the pronunciation of Japanese text, which is no part of the cell's value. */
const isCellText = (path: string[]): boolean => path.at(-1) === 't' && !path.includes('rPh');

function append<Item>(list: Item[], item: Item): void {
  if (list.push(item) > MAX_LIST_ITEMS)
    throw new WorkbookLimitError(
      `has more than the limit of ${MAX_LIST_ITEMS} different texts or styles; ${SPLIT}`,
    );
}

function parserFor(visitor: XmlVisitor): sax.SAXParser {
  const parser = sax.parser(true);
  const path: string[] = [];
  parser.onerror = ({ message }) => {
    throw new Error(message.split('\n')[0]);
  };
  parser.onopentag = ({ name: prefixed, attributes }) => {
    const name = prefixed.slice(prefixed.indexOf(':') + 1);
    if (path.push(name) > MAX_DEPTH) throw new Error('its XML is nested too deeply');
    visitor.open?.(name, attributes as Attributes, path);
  };
  parser.ontext = (text) => visitor.text?.(text, path);
  parser.oncdata = parser.ontext;
  parser.onclosetag = () => {
    const name = path.pop() ?? '';
    visitor.close?.(name);
  };
  return parser;
}

/** A part that is absent reads as empty. */
async function openParts(bytes: Buffer): Promise<ReadPart> {
  const zip = await fromBufferPromise(bytes, { decodeStrings: false });
  const keyOf = (name: string): string => posix.resolve('/', name.replaceAll('\\', '/')).toLowerCase();
  const entries = new Map<string, Entry>();
  for await (const entry of zip.eachEntry()) entries.set(keyOf(String(entry.fileName)), entry);
  let bytesLeft = MAX_XML_MB * 2 ** 20;

  return async (name, visitor) => {
    const entry = entries.get(keyOf(name));
    if (!entry) return;
    // The stream fails if the part is longer than it claims.
    if (entry.uncompressedSize > bytesLeft)
      throw new WorkbookLimitError(`unpacks to more than the limit of ${MAX_XML_MB} MB; ${SPLIT}`);
    const parser = parserFor(visitor);
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    for await (const chunk of await zip.openReadStreamPromise(entry)) {
      bytesLeft -= chunk.length;
      decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8', { fatal: true });
      parser.write(decoder.decode(chunk, { stream: true }));
      if (visitor.isDone?.()) return;
    }
    parser.close();
  };
}

/** A part that another refers to. `type` is the last word of the relationship's type. */
type Relation = { id?: string; type: string; part: string };

async function readRelations(read: ReadPart, part: string): Promise<Relation[]> {
  const { dir, base } = posix.parse(part);
  const relations: Relation[] = [];
  await read(`${dir}/_rels/${base}.rels`, {
    open(_, { Id, Type = '', Target }) {
      if (Target)
        append(relations, { id: Id, type: posix.basename(Type), part: posix.resolve('/', dir, Target) });
    },
  });
  return relations;
}

async function readStrings(read: ReadPart, part: string): Promise<string[]> {
  const strings: string[] = [];
  let [current, characters] = ['', 0];
  await read(part, {
    text(text, path) {
      if (!isCellText(path)) return;
      current += text;
      characters += text.length;
      if (current.length > MAX_CELL_CHARACTERS) throw new WorkbookLimitError(LONG_CELL);
      if (characters > MAX_FILE_MB * 2 ** 20)
        throw new WorkbookLimitError(`holds more than the limit of ${MAX_FILE_MB} MB of text; ${SPLIT}`);
    },
    close(name) {
      if (name !== 'si') return;
      append(strings, unescaped(current));
      current = '';
    },
  });
  return strings;
}

/** By the index of a cell's style. */
async function readFormats(read: ReadPart, part: string): Promise<XlsxCell['format'][]> {
  const own = new Map<number, string | undefined>();
  const ids: number[] = [];
  await read(part, {
    open(_, { numFmtId = '0', formatCode }, path) {
      if (path.at(-2) === 'numFmts') own.set(Number(numFmtId), formatCode);
      if (path.at(-2) === 'cellXfs') append(ids, Number(numFmtId));
    },
  });
  return ids.map((id) => own.get(id) ?? id);
}

interface Shared {
  strings: string[];
  formats: XlsxCell['format'][];
  dayOffset: number;
  /** Set by programs that write formulas without calculating them, and save 0 as each result. */
  needsCalculation: boolean;
}

/** Strict workbooks write a date as ISO 8601, with no time zone. */
function toSerial(iso: string, dayOffset: number): number {
  const parts = iso.match(/\d+(\.\d+)?/g)?.map(Number) ?? [];
  if (/^\d{4}-/.test(iso)) return (dateToSerial(parts) ?? Number.NaN) - dayOffset;
  const [hours = 0, minutes = 0, seconds = 0] = parts;
  return (hours * 3600 + minutes * 60 + seconds) / 86_400;
}

function savedValue(type: string | undefined, saved: string, shared: Shared): XlsxCell['value'] {
  if (type === 'str' || type === 'inlineStr' || type === 'e') return unescaped(saved);
  if (!saved.trim()) return '';
  if (type === 'b') return isTrue(saved.trim());
  const number = type === 'd' ? toSerial(saved, shared.dayOffset) : Number(saved);
  const value = type === 's' ? shared.strings[number] : number;
  if (value === undefined || Number.isNaN(value))
    throw new Error('a cell has a value that is not of its type');
  return value;
}

function cellVisitor(shared: Shared, onCell: (cell: XlsxCell) => void): XmlVisitor {
  // A row or a cell that does not say where it is follows the one before.
  let [row, column, hidden, characters] = [0, -1, false, 0];
  let cell: Attributes = {};
  let [saved, isFormula] = ['', false];
  return {
    open(name, attributes, path) {
      if (path[1] !== 'sheetData') return;
      if (name === 'row') {
        row = Number(attributes.r) || row + 1;
        [column, characters] = [-1, 0];
        hidden = isTrue(attributes.hidden) || parseFloat(attributes.ht ?? '') === 0;
      }
      if (name === 'c') [cell, saved, isFormula] = [attributes, '', false];
      if (name === 'f') isFormula = true;
    },
    text(text, path) {
      if (cell.t === 'inlineStr' ? isCellText(path) : path.at(-1) === 'v') saved += text;
      if (saved.length > MAX_CELL_CHARACTERS) throw new WorkbookLimitError(`row ${row} ${LONG_CELL}`);
    },
    close(name) {
      if (name !== 'c') return;
      const [, letters, digits] = /^([A-Z]+)(\d*)$/.exec(cell.r?.toUpperCase() ?? '') ?? [];
      column = letters
        ? [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1
        : column + 1;
      if (column >= MAX_COLUMNS) throw new Error('a cell lies beyond the last column');
      const value = savedValue(cell.t, saved, shared);
      characters += String(value).length;
      if (characters > MAX_ROW_CHARACTERS) throw new WorkbookLimitError(`row ${row} ${LONG_ROW}`);
      const isUncalculated =
        isFormula &&
        ((shared.needsCalculation && (value === 0 || value === '')) || (!saved && cell.t !== 'str'));
      if (value === '' && !isUncalculated) return;
      onCell({
        row: Number(digits) || row,
        column,
        hidden,
        value: isUncalculated ? undefined : value,
        isError: cell.t === 'e',
        format: shared.formats[Number(cell.s ?? 0)] ?? 0,
        dayOffset: shared.dayOffset,
      });
    },
  };
}

export async function openXlsx(bytes: Buffer): Promise<XlsxSheet[]> {
  const read = await openParts(bytes);
  const main = (await readRelations(read, '/')).find(({ type }) => type === 'officeDocument');
  const workbook = main?.part ?? '/xl/workbook.xml';
  const relations = await readRelations(read, workbook);
  const partOf = (kind: string): string =>
    relations.find(({ type }) => type === kind)?.part ?? `/xl/${kind}.xml`;
  const shared: Shared = {
    strings: await readStrings(read, partOf('sharedStrings')),
    formats: await readFormats(read, partOf('styles')),
    dayOffset: 0,
    needsCalculation: false,
  };
  const parts = new Map(relations.map(({ id, part }) => [id, part]));
  const sheets: XlsxSheet[] = [];
  await read(workbook, {
    open(name, attributes) {
      if (name === 'workbookPr' && isTrue(attributes.date1904)) shared.dayOffset = DAYS_FROM_1900_TO_1904;
      if (name === 'calcPr') shared.needsCalculation = isTrue(attributes.fullCalcOnLoad);
      if (name !== 'sheet') return;
      const part = parts.get(Object.entries(attributes).find(([key]) => key.endsWith(':id'))?.[1]) ?? '';
      append(sheets, {
        name: unescaped(attributes.name ?? ''),
        hidden: (attributes.state ?? 'visible') !== 'visible',
        read: (onCell, isDone) => read(part, { ...cellVisitor(shared, onCell), isDone }),
      });
    },
  });
  if (!sheets.length) throw new Error('it has no sheets');
  return sheets;
}
