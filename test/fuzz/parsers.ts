// Each parser as a function of one text, with the pieces that its grammar cares about.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { idempotencyKey } from '../../apps/gateway/idempotency-key';
import { cellValue } from '../../apps/service/sheets/cell-values';
import { compileSpec } from '../../apps/service/sheets/compile-spec';
import { readDelimited } from '../../apps/service/sheets/delimited';
import { parseJson } from '../../config/json-file';
import { readYamlFile } from '../../config/yaml-file';
import { readFinding, readOutcome } from '../../destinations/http/replies';
import { mailParams } from '../../destinations/mail/params';
import { readNotice } from '../../destinations/mailbox/notice';
import { readStatusFields } from '../../destinations/mailbox/status-fields';
import { parseRetryAfter } from '../../destinations/retry-after';
import { localeFormats } from '../../documents/locales';
import { parseAction } from '../../protocol/action';
import { commandDigest, parseCommand } from '../../protocol/command';
import { parseDuration } from '../../protocol/duration';
import { safeFilename } from '../../protocol/filename';
import { workflowIdOf } from '../../protocol/identity';
import { findingSchema, outcomeSchema } from '../../protocol/journal';
import { parseInput } from '../../protocol/problems';
import type { Shape } from './growth';

export interface Parser {
  parse(text: string): unknown;
  /** It refuses with an `InvalidInputError`. Any other parser never throws. */
  refuses?: boolean;
  /** Valid inputs, to be damaged. */
  samples: string[];
  pieces: string[];
  /** Known to be hard, besides those that are made from the pieces. */
  shapes?: Shape[];
  /** Its inputs are this many times smaller. */
  slowness?: number;
}

const directory = mkdtempSync(join(tmpdir(), 'z29c-fuzz-'));
afterAll(() => rmSync(directory, { recursive: true }));

function asFile(text: string) {
  writeFileSync(join(directory, 'input'), text);
  return join(directory, 'input');
}

export const MARKS: Shape = { prefix: 'a', pumps: ['\u0301', '\u0323'] };
export const ATS_AND_COMMAS: Shape = { pumps: ['@', ','] };

const TEXT = [...'aé \n\0"\\.0😀', '\u0301', '\u0323', '\uff9e', '\ud800', '\u202e', '\ufeff'];
const JSON_PIECES = [...'{}[],:"\\ \n1-e', '\\u', 'null', '"k§":1,', '"__proto__":', '//', '/*', '{"a":'];

const INSTANT = '2026-12-01T09:30:00+01:00';
const COMMAND = {
  subject: 'acme',
  key: 'invoice-1',
  confirmedAt: INSTANT,
  deadline: INSTANT,
  corrects: `delivery-${'0'.repeat(32)}`,
  metadata: { batch: 'march' },
  document: { template: 'letter', filename: 'a.pdf', data: { title: 'Hi', lines: [1, { a: null }] } },
  deliveries: [{ destination: 'a' }, { id: 'b', destination: 'a', after: ['a'], params: { to: 'x' } }],
};
const ACTION = { key: 'k', author: 'Ana', action: 'waive', step: 'a', stepRevision: 4, residualRisk: 'None' };
const MAIL = { to: ['Ana <ana@example.com>'], cc: 'ben@example.com', subject: 'Hi', text: 'Hello' };
const SPEC = {
  $patterns: { number: '\\d+' },
  subject: 'acme',
  key: 'invoice-{number}',
  document: { template: 'invoice', data: { total: '{total}', items: { $rows: { name: '{item?}' } } } },
  deliveries: [{ destination: '{to}' }],
};
const SCHEMAS = new Map([['invoice', { properties: { total: { type: 'string', format: 'decimal' } } }]]);
const REPLY = { id: 7, error: { code: 'busy' }, items: [{ key: 'k', id: 'a' }] };
const RULES: any = [{ status: ['2xx', '400'], field: 'error.code', equals: ['busy', 1], means: 'try-later' }];

function readReply(text: string) {
  for (const status of [200, 404, 503]) {
    const reply = { status, headers: { location: text }, text, complete: true };
    outcomeSchema.parse(readOutcome(reply, { replies: RULES }));
    for (const lookup of [{}, { list: 'items', match: 'key' }])
      findingSchema.parse(readFinding(reply, 'k', lookup));
  }
}

/** Parsers of JSON values, each with a valid one. */
export const VALUE_PARSERS: Record<string, [parse: (value: unknown) => unknown, sample: object]> = {
  command: [(value) => commandDigest(parseCommand(value)), COMMAND],
  action: [parseAction, ACTION],
  mail: [(value) => parseInput('params', mailParams, value), MAIL],
  reply: [(value) => readReply(JSON.stringify(value)), REPLY],
  spec: [(value) => compileSpec(value, { schemas: SCHEMAS, mayBeMail: () => true }), SPEC],
};

/** Puts the text into some fields of a valid value. */
const inFields = (name: string, fields: (text: string) => object) => {
  const [parse, sample] = VALUE_PARSERS[name];
  return (text: string) => parse({ ...sample, ...fields(text) });
};
const words = (text: string) => text.split(' ');

const COLUMN_TYPES: any[] = [
  ...['text', 'date', 'number', 'boolean'].map((kind) => ({ kind })),
  ...['decimal', 'percent'].map((kind) => ({ kind, places: 2 })),
];

const prose = { refuses: true, samples: ['Grüße'], pieces: TEXT, shapes: [MARKS] };

export const PARSERS: Record<string, Parser> = {
  "a command's data": {
    ...prose,
    parse: inFields('command', (text) => ({
      document: { template: 'letter', data: { text, [text]: [text] } },
    })),
  },
  "a command's key and times": {
    ...prose,
    samples: [INSTANT],
    pieces: [...TEXT, ...'-:TZ+9'],
    parse: inFields('command', (text) => ({ deadline: text, key: text })),
  },
  "a command's lists": {
    refuses: true,
    samples: ['a'],
    pieces: ['a ', 's§ ', '! ', ' '],
    parse: inFields('command', (text) => ({
      deliveries: [{ destination: 'a' }, { destination: 'b', after: words(text) }],
    })),
  },
  "an action's words": {
    ...prose,
    pieces: [...TEXT, ...'<A>'],
    parse: inFields('action', (reason) => ({ reason })),
  },
  'a workflow ID': { ...prose, refuses: false, parse: (text) => workflowIdOf('acme', text) },
  'a file name': {
    ...prose,
    refuses: false,
    pieces: [...TEXT, '/', '.pdf'],
    parse: (text) => safeFilename(text, 'id'),
  },
  'an idempotency key': {
    ...prose,
    samples: ['"a \\"b\\""'],
    parse: (text) =>
      idempotencyKey({
        raw: { headersDistinct: { 'idempotency-key': [Buffer.from(text).toString('latin1')] } },
      } as any),
  },
  'a duration': { samples: ['1h 30.5m'], pieces: [...'1. d-e', 'ms', '1s', '1s '], parse: parseDuration },
  JSON: {
    refuses: true,
    samples: [JSON.stringify(COMMAND, null, 1)],
    pieces: JSON_PIECES,
    shapes: [{ prefix: '{', pumps: ['"k§":1,'], suffix: '"z":1}' }],
    parse: (text) => parseJson('file', 'input', text),
  },
  YAML: {
    slowness: 8,
    refuses: true,
    samples: [
      'base: &base\n  type: http\nother:\n  <<: *base\n  list: [1, "two", { a: b }]\n  text: |\n    hi\n',
    ],
    pieces: [
      ...'[{],"#\n \t',
      '- ',
      '? ',
      ': ',
      'k§: 1\n',
      'a: 1\n',
      '&a ',
      '*a ',
      '<<: ',
      '!!set ',
      '|\n',
      '---\n',
    ],
    shapes: [{ prefix: '- &a 1\n', pumps: ['- *a\n'] }, { pumps: ['- &a§ 1\n', '- *a§\n'] }],
    parse: (text) => readYamlFile('config', asFile(text)),
  },
  'a mail address': {
    refuses: true,
    samples: ['"Lima, Ana" <ana.lima@bücher.example>'],
    pieces: [...TEXT, ...'@,;<>-', 'a.', 'a@b.co'],
    shapes: [ATS_AND_COMMAS, MARKS],
    parse: inFields('mail', (to) => ({ to })),
  },
  'a list of mail addresses': {
    refuses: true,
    samples: ['a@b.co c@d.co'],
    pieces: ['a§@b.co ', '@ ', ' '],
    parse: inFields('mail', (text) => ({ to: words(text) })),
  },
  'an HTTP reply': { samples: [JSON.stringify(REPLY)], pieces: JSON_PIECES, parse: readReply },
  'a bounce': {
    samples: [
      'These addresses failed:\n\n<a@b.co>:\n550 5.1.1 User unknown',
      'Action: failed\nStatus: 5.1.1',
    ],
    pieces: [
      ...'@.-> \na5',
      '\n\n',
      'a§@b.co ',
      '\na§@b.co 550 ',
      'not ',
      'deliver ',
      'host ',
      'To: ,\n',
      'Action: failed\n',
    ],
    parse: (text) => [readNotice({ subject: 'failure notice', text }), readStatusFields(text)],
  },
  'Retry-After': {
    samples: ['120', 'Wed, 21 Oct 2026 07:28:00 GMT'],
    pieces: [...'1. a-(', 'Mon', ', ', ' 00:00:00 ', 'GMT', '2026'],
    shapes: [{ prefix: 'Mon ', pumps: [' 00:00:00'] }],
    parse(text) {
      const wait = parseRetryAfter(text, 0);
      if (wait !== undefined && !(Number.isSafeInteger(wait) && wait > 0))
        throw new Error(`a wait of ${wait}`);
    },
  },
  'a cell': {
    samples: ['1.234,50', '(5)', '20 %', '1 March 2026', '2026-12-01T00:00:00Z', '1.2E+11'],
    pieces: [...TEXT, ...'1,-(%/#A١', 'E+', '000,', '="'],
    shapes: [MARKS],
    parse: (text) =>
      COLUMN_TYPES.flatMap((type) =>
        [undefined, localeFormats('de')].map((locale) => cellValue(text, type, { locale, hasSigns: true })),
      ),
  },
  'a CSV file': {
    slowness: 2,
    refuses: true,
    samples: ['number,total\n1,"2,5"\n'],
    pieces: [...',;"\n\r a', '""', 'number', '\u0301'],
    shapes: [MARKS],
    parse: (text) => readDelimited(asFile(text), ['number', 'total']),
  },
  "a spec's text": {
    ...prose,
    samples: ['No. {number} {{x}}'],
    pieces: [...TEXT, ...'{}?', '{a}', '{c§}'],
    parse: inFields('spec', (text) => ({ key: `{number}${text}` })),
  },
};
