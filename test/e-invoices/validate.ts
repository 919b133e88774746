// Holds random invoices in each format to the official schemas and rules, and KoSIT's cases to their totals.
// README.md has the method.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { createDocuments } from '../../dist/documents/create-documents';
import { carelessInvoices } from './careless';
import { FORMATS, GOLDEN_NAMES, goldenData, xmlsOf } from './golden';
import { readStandardCases, totalsIn } from './kosit';
import { randomInvoices } from './random';
import { isTaken, xmlFor } from './variants';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    count: { type: 'string', default: '200' },
    seed: { type: 'string', default: '1' },
    only: { type: 'string', multiple: true },
    saxon: { type: 'string', default: '/usr/share/java/Saxon-HE.jar' },
  },
});
if (positionals.length !== 1)
  throw new Error('Name the folder of the checkouts that test/e-invoices/README.md lists.');
const [count, seed] = [Number(values.count), Number(values.seed)];
const checkout = (path) => join(positionals[0], path);
const en = (path) => checkout(`eInvoicing-EN16931/${path}`);
const mustang = (path) => checkout(`mustangproject/validator/src/main/resources/${path}`);
const scratch = mkdtempSync(join(tmpdir(), 'z29c-e-invoices-'));

const CII_SCHEMA = en(
  'cii/schema/D16B SCRDM (Subset)/uncoupled clm/CII/uncefact/data/standard/CrossIndustryInvoice_100pD16B.xsd',
);
const CII_RULES = en('cii/xslt/EN16931-CII-validation.xslt');
const FRENCH_RULES = mustang('xslt/XP_Z12_012/20260216_BR-FR-Flux2-Schematron-CII_V1.3.0.xsl');
const PEPPOL_RULES = join(scratch, 'peppol.xslt');
const MIN_STANDARD_CASES = 30;
const CARELESS_PER_RANDOM = 10;
const CHECKS = {
  'factur-x': {
    schemas: () => [CII_SCHEMA, mustang('schema/ZF_250/EN16931/FACTUR-X_EN16931.xsd')],
    rules: [CII_RULES, mustang('xslt/ZF_250/FACTUR-X_EN16931.xslt')],
  },
  xrechnung: {
    schemas: () => [CII_SCHEMA],
    rules: [CII_RULES, mustang('xslt/XR_30/XRechnung-CII-validation.xslt')],
  },
  peppol: {
    schemas: (xml) => [
      mustang(`schema/UBL_21/maindoc/UBL-${xml.includes('<CreditNote ') ? 'CreditNote' : 'Invoice'}-2.1.xsd`),
    ],
    rules: [en('ubl/xslt/EN16931-UBL-validation.xslt'), PEPPOL_RULES],
  },
};
/** Each must be rejected, or the validators are not looking. */
const BREAKS = {
  'wrong-total.xml': (xml) => xml.replace(/(GrandTotalAmount|TaxInclusiveAmount[^>]*)>(-?)/, '$1>$21'),
  'unknown-element.xml': (xml) => xml.replace(/(<\/[\w:]+>\s*)$/, '<Colour>blue</Colour>$1'),
};

const transform = (source, stylesheet, out, ...parameters) =>
  execFileSync(
    'java',
    ['-jar', values.saxon, `-s:${source}`, `-xsl:${stylesheet}`, `-o:${out}`, ...parameters],
    { stdio: 'pipe' },
  );

/** What the rules say of each file, as its name, the flag and the rule. */
function findingsOf(rules, folder) {
  const out = mkdtempSync(`${folder}-`);
  transform(folder, rules, out);
  return readdirSync(folder).flatMap((name) => {
    const report = readFileSync(join(out, name), 'utf8');
    if (!report.includes('fired-rule')) throw new Error(`${rules} did not look at ${name}`);
    return [
      ...report.matchAll(/<svrl:(failed-assert|successful-report)(.*?)<svrl:text>(.*?)<\/svrl:text>/gs),
    ].map(([, , attributes, text]) => ({
      name,
      flag: /flag="(\w+)"/.exec(attributes)?.[1] ?? 'fatal',
      text: text.replace(/\s+/g, ' ').trim().slice(0, 170),
    }));
  });
}

function schemaFindings(schemas, folder) {
  const bySchema = new Map<string, string[]>();
  for (const name of readdirSync(folder))
    for (const schema of schemas(readFileSync(join(folder, name), 'utf8')))
      bySchema.set(schema, [...(bySchema.get(schema) ?? []), name]);
  return [...bySchema].flatMap(([schema, names]) => {
    const { stderr } = spawnSync('xmllint', ['--noout', '--schema', schema, ...names], {
      cwd: folder,
      encoding: 'utf8',
    });
    const lines = stderr.split('\n');
    return names
      .filter((name) => !lines.includes(`${name} validates`))
      .map((name) => ({
        name,
        flag: 'fatal',
        text: lines.find((line) => line.startsWith(name)) ?? lines[0],
      }));
  });
}

/** Prints the verdict on one set of files. `breaks` spoil the first of them. */
function judge(title, xmls: Record<string, string>, breaks, find: (folder: string) => any[]) {
  const folder = mkdtempSync(join(scratch, 'files-'));
  const [first] = Object.values(xmls);
  for (const [name, xml] of Object.entries(xmls)) writeFileSync(join(folder, `${name}.xml`), xml);
  for (const [name, spoil] of Object.entries<any>(breaks)) writeFileSync(join(folder, name), spoil(first));
  const findings = find(folder);
  const rejected = new Set(findings.filter(({ flag }) => flag === 'fatal').map(({ name }) => name));
  const caught = Object.keys(breaks).filter((name) => rejected.delete(name));
  const total = Object.keys(xmls).length;
  console.log(
    `${title}: ${total - rejected.size} of ${total} accepted; rejected as they should be: ${caught}`,
  );
  const said = new Map<string, string[]>();
  for (const { name, flag, text } of findings.filter(({ name }) => !(name in breaks)))
    said.set(`${flag}: ${text}`, [...(said.get(`${flag}: ${text}`) ?? []), name]);
  for (const [text, names] of said)
    console.log(`  ${new Set(names).size} files, such as ${join(folder, names[0])}: ${text}`);
  if (rejected.size || caught.length < Object.keys(breaks).length) process.exitCode = 1;
}

const findAll = (format) => (folder) => [
  ...schemaFindings(CHECKS[format].schemas, folder),
  ...CHECKS[format].rules.flatMap((each) => findingsOf(each, folder)),
];

function judgeInvoices(title, format, invoices: any[], xmls: string[]) {
  const within = (country) =>
    xmls.filter((_, index) =>
      ['seller', 'customer'].every((role) => invoices[index][role].country === country),
    );
  judge(title, { ...(xmls as any) }, BREAKS, findAll(format));
  console.log(
    `  within ${['BE', 'DE', 'DK', 'FR', 'NL'].map((country) => `${country}: ${within(country).length}`).join(', ')}`,
  );
  if (format !== 'factur-x') return;
  // France's file flags every rule as a warning, although its platforms reject an invoice for each.
  judge(
    `${title} within France`,
    { ...(within('FR') as any) },
    { 'no-note.xml': (xml) => xml.replace('>PMT<', '>AAI<') },
    (folder) => findingsOf(FRENCH_RULES, folder).map((finding) => ({ ...finding, flag: 'fatal' })),
  );
}

async function checkRandomInvoices(documents, format) {
  const invoices = [...GOLDEN_NAMES.map(goldenData), ...randomInvoices(count, seed, format)];
  judgeInvoices(format, format, invoices, await xmlsOf(documents, format, invoices));
}

/** What Z29C does not refuse, the rules must accept. These get no PDF, so that there can be more of them. */
function checkCarelessInvoices(format) {
  const drawn = carelessInvoices(count * CARELESS_PER_RANDOM, seed, format).map((data) => ({
    ...data,
    format,
  }));
  const taken = drawn.filter(isTaken);
  console.log(`careless ${format}: ${drawn.length - taken.length} of ${drawn.length} refused`);
  judgeInvoices(`careless ${format}`, format, taken, taken.map(xmlFor));
}

async function checkStandardCases(documents) {
  const cases = readStandardCases(checkout('xrechnung-testsuite'));
  const right: Record<string, string> = {};
  for (const { name, data, published } of cases) {
    const problems = await documents.check('invoice', { ...data, format: 'xrechnung' });
    if (problems.length) {
      console.log(
        `KoSIT ${name} is refused: ${problems.map(({ field, message }) => `${field} ${message}`).join('; ')}`,
      );
      continue;
    }
    const [xml] = await xmlsOf(documents, 'xrechnung', [data]);
    if (isDeepStrictEqual(totalsIn(xml), published)) right[name] = xml;
    else {
      console.log(`KoSIT ${name} has other totals:`, totalsIn(xml), published);
      process.exitCode = 1;
    }
  }
  console.log(`KoSIT: ${Object.keys(right).length} of ${cases.length} give their published totals`);
  const rounded = cases.filter(({ data }) => data.items.some((item) => item.roundedAmount));
  console.log(`  with a line's roundedAmount: ${rounded.map(({ name }) => name).join(', ')}`);
  if (Object.keys(right).length < MIN_STANDARD_CASES) process.exitCode = 1;
  judge('KoSIT as xrechnung', right, BREAKS, findAll('xrechnung'));
}

async function main() {
  transform(
    checkout('peppol-bis-invoice-3/rules/sch/PEPPOL-EN16931-UBL.sch'),
    checkout('schematron/trunk/schematron/code/iso_svrl_for_xslt2.xsl'),
    PEPPOL_RULES,
    'allow-foreign=true',
  );
  const documents = createDocuments({ fonts: [], render: { timeoutMs: 120_000, memoryMb: 2048 } });
  for (const part of values.only ?? [...FORMATS, 'careless', 'kosit']) {
    if (part === 'careless') FORMATS.forEach(checkCarelessInvoices);
    else if (part === 'kosit') await checkStandardCases(documents);
    else await checkRandomInvoices(documents, part);
  }
  await documents.close();
  if (process.exitCode) console.log(`The files are in ${scratch}`);
  else rmSync(scratch, { recursive: true });
}

void main();
