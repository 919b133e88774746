import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadConfig } from '../../config/config';
import { readJsonFile } from '../../config/json-file';
import { openDestinations } from '../../destinations/destinations';
import { storeSettings } from '../../store/open-store';

const directory = mkdtempSync(join(tmpdir(), 'z29c-config-'));
afterAll(() => rmSync(directory, { recursive: true }));

function file(content, name = 'z29c.yaml') {
  writeFileSync(join(directory, name), content);
  return join(directory, name);
}
const partner = (fields) =>
  `destinations:\n  partner: { type: http, url: "http://127.0.0.1:9/x", ${fields} }\n`;
const open = async (text, env = {}) => (await openDestinations(loadConfig(file(text), env))).get('partner');

test('a destination has the stated defaults, and promises nothing', async () => {
  expect(await open(partner(''))).toMatchObject({
    timeoutMs: 30_000,
    retry: { attempts: 8, initialMs: 1000, maxMs: 300_000 },
    contract: { version: 'none', dedupeWindowMs: undefined, lookup: undefined },
  });
  expect(await open(partner('rate: 90/m, concurrency: "${N}"'), { N: '3' })).toMatchObject({
    ratePerSecond: 1.5,
    concurrency: 3,
  });
});

test.each([
  [partner('timeout: 30'), 'destinations.partner.timeout: must be a duration with its unit'],
  [
    partner('contract: { dedup: {} }'),
    'destinations.partner.contract.dedup: is not a known field; remove it or use one of: version, dedupe',
  ],
  [partner('contract: { version: 2026 }'), 'contract.version: must be text; put it in quotes'],
  [
    partner('headers: { A: "${MISSING}" }'),
    'destinations.partner.headers.A: the environment variable MISSING is not set',
  ],
  [partner('headers: { A: "${file:missing}" }'), 'file:missing: there is no such file'],
  [partner('rate: fast'), 'rate: must be requests a second'],
  ['destinations: { partner: { type: fax } }', '"fax" is not a type of destination'],
  ['destination: {}', 'destination: is not a known field'],
  ['a: 1\na: 2', 'Map keys must be unique at line 2'],
  ['', 'must be a YAML mapping'],
])('a bad config is refused with its field and remedy (%#)', async (text, message) => {
  await expect(open(text)).rejects.toThrow(message);
});

test("the store can be opened without any destination's secret", () => {
  const config = loadConfig(
    file(`store: { type: directory, path: here }\n${partner('headers: { A: "${MISSING}" }')}`),
    {},
  );
  expect(config.read(['store'], storeSettings)).toEqual({
    type: 'directory',
    path: 'here',
    retain: 4020 * 86_400_000,
  });
});

test('a secret is never read as a placeholder', () => {
  const config = loadConfig(file('templates: "${A} $${A}"'), { A: '${B}', B: 'leaked' });
  expect(config.filled(['templates'])).toBe('${B} ${A}');
});

const JSON_TEXT = '{\r\n  "name": "Zoë"\r\n}\r\n';

test.each([
  ['a BOM', Buffer.from(`\ufeff${JSON_TEXT}`)],
  ['UTF-16, as PowerShell writes it', Buffer.from(`\ufeff${JSON_TEXT}`, 'utf16le')],
])('JSON saved with %s reads as the clean file', (_, bytes) => {
  expect(readJsonFile('command', file(bytes, 'a.json'))).toEqual({ name: 'Zoë' });
});

test.each([
  [Buffer.from(JSON_TEXT, 'latin1'), 'is not UTF-8 text'],
  ['{\n "a": 1,\n}', 'line 3, column 1: a name in double quotes is expected'],
  ['{ "a": 1, "a": 2 }', 'line 1, column 11: "a" is given twice'],
  ['{ “a”: 1 }', 'straight double quotes'],
  ['['.repeat(1_000_000), 'is nested more than 32 levels deep'],
  [' '.repeat(9_000_000), 'is larger than the limit of 8 MiB'],
])('JSON that is wrong or ambiguous is refused with its cause (%#)', (content, message) => {
  expect(() => readJsonFile('command', file(content, 'a.json'))).toThrow(message);
});
