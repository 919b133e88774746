// Holds random invoices in each format to the official schemas and rules. docs/e-invoices.md has the method.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createDocuments } from '../../dist/documents/create-documents';
import { GOLDEN_NAMES, goldenData, xmlsOf } from './golden';
import { randomInvoices } from './random';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    count: { type: 'string', default: '200' },
    seed: { type: 'string', default: '1' },
    saxon: { type: 'string', default: '/usr/share/java/Saxon-HE.jar' },
    peppol: { type: 'string' },
  },
});
if (positionals.length !== 2)
  throw new Error(
    'Name a checkout of ConnectingEurope/eInvoicing-EN16931, and one of ZUGFeRD/mustangproject.',
  );
const en = (path) => join(positionals[0], path);
const mustang = (path) => join(positionals[1], 'validator/src/main/resources', path);

const CII_SCHEMA = en(
  'cii/schema/D16B SCRDM (Subset)/uncoupled clm/CII/uncefact/data/standard/CrossIndustryInvoice_100pD16B.xsd',
);
const CII_RULES = en('cii/xslt/EN16931-CII-validation.xslt');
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
    rules: [en('ubl/xslt/EN16931-UBL-validation.xslt'), ...(values.peppol ? [values.peppol] : [])],
  },
};
/** Each must be rejected, or the validators are not looking. */
const BREAKS = {
  'wrong-total.xml': (xml) => xml.replace(/(GrandTotalAmount|TaxInclusiveAmount[^>]*)>(-?)/, '$1>$21'),
  'unknown-element.xml': (xml) => xml.replace(/(<\/[\w:]+>\s*)$/, '<Colour>blue</Colour>$1'),
};

/** What the rules say of each file, as its name, the flag and the rule. */
function findingsOf(rules, folder) {
  const out = mkdtempSync(`${folder}-`);
  execFileSync('java', ['-jar', values.saxon, `-s:${folder}`, `-xsl:${rules}`, `-o:${out}`], {
    stdio: 'pipe',
  });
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

async function main() {
  const scratch = mkdtempSync(join(tmpdir(), 'z29c-e-invoices-'));
  const documents = createDocuments({ fonts: [], render: { timeoutMs: 120_000, memoryMb: 2048 } });
  const invoices = [
    ...GOLDEN_NAMES.map(goldenData),
    ...randomInvoices(Number(values.count), Number(values.seed)),
  ];
  for (const [format, { schemas, rules }] of Object.entries(CHECKS)) {
    const folder = join(scratch, format);
    mkdirSync(folder);
    const xmls = await xmlsOf(documents, format, invoices);
    for (const [index, xml] of xmls.entries()) writeFileSync(join(folder, `${index}.xml`), xml);
    for (const [name, spoil] of Object.entries(BREAKS)) writeFileSync(join(folder, name), spoil(xmls[0]));

    const findings = [
      ...schemaFindings(schemas, folder),
      ...rules.flatMap((each) => findingsOf(each, folder)),
    ];
    const rejected = new Set(findings.filter(({ flag }) => flag === 'fatal').map(({ name }) => name));
    const caught = Object.keys(BREAKS).filter((name) => rejected.delete(name));
    console.log(
      `${format}: ${xmls.length - rejected.size} of ${xmls.length} accepted; rejected as they should be: ${caught}`,
    );
    const said = new Map<string, string[]>();
    for (const { name, flag, text } of findings.filter(({ name }) => !(name in BREAKS)))
      said.set(`${flag}: ${text}`, [...(said.get(`${flag}: ${text}`) ?? []), name]);
    for (const [text, names] of said)
      console.log(`  ${new Set(names).size} files, such as ${names[0]}: ${text}`);
    if (rejected.size || caught.length < Object.keys(BREAKS).length) process.exitCode = 1;
  }
  await documents.close();
  if (process.exitCode) console.log(`The files are in ${scratch}`);
  else rmSync(scratch, { recursive: true });
}

void main();
