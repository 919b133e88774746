import { join } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { listStops } from '../../apps/service/batches/stops';
import { withHint } from '../../apps/service/sheets/drafts';
import { readBatch } from '../../apps/service/sheets/read-batch';
import { createDocuments } from '../../documents/create-documents';
import { documentSettings } from '../../documents/settings';
import { folderWith, openDocuments } from './documents';

const builtIn = openDocuments();

export const readWith = (path, options = {}, config = undefined, documents = builtIn) =>
  readBatch(path, options, { documents, config });

/** What a dry run finds in a file of this content. */
export async function batchOf(
  content,
  {
    spec,
    name = 'a.csv',
    config,
    documents = config?.written(['defaults']) && createDocuments(documentSettings(config)),
    more = {},
    ...options
  }: any,
) {
  const folder = folderWith({ [name]: content, 'spec.yaml': spec ?? '', ...more });
  const { commands, problems, warnings, unusedColumns } = await readWith(
    join(folder, name),
    { ...options, spec: spec && join(folder, 'spec.yaml') },
    config,
    documents,
  );
  const stops = listStops(commands);
  return { commands: commands.map(({ json }) => JSON.parse(json)), problems, warnings, stops, unusedColumns };
}

/** A spec for an invoice of 1 December, whose number is its key. */
export const invoiceSpec = (data: object, more: object = {}) =>
  JSON.stringify({
    subject: 'acme',
    key: '{number}',
    document: {
      template: 'invoice',
      data: {
        number: '{number}',
        date: '2026-12-01',
        currency: 'EUR',
        seller: { name: 'Seller' },
        customer: { name: 'Customer' },
        items: [{ description: 'Work', unitPrice: '100' }],
        ...data,
      },
    },
    deliveries: [{ destination: 'a' }],
    ...more,
  });

/** A finding whose message, or else whose hint, has the cause. */
export const at = (row, column, cause) => ({
  asymmetricMatch: (found) => found.row === row && found.column === column && withHint(found).includes(cause),
  toAsymmetricMatcher: () => `row ${row}, column ${column}: ${cause}`,
  $$typeof: Symbol.for('jest.asymmetricMatcher'),
});

/** An XLSX file around the XML of its rows. The style of a cell is its format's place in `formats`, from 1. */
export function workbookOf(
  rows: string,
  { formats = [], strings = '', settings = '', change = (xml) => xml }: any = {},
) {
  const relations = (targets) =>
    `<Relationships>${Object.entries(targets)
      .map(
        ([type, target]) =>
          `<Relationship Id="${type}" Type="http://example.com/${type}" Target="${target}"/>`,
      )
      .join('')}</Relationships>`;
  const idOf = (format, index) => (typeof format === 'number' ? format : 164 + index);
  const own = formats.map((format, index) =>
    typeof format === 'number' ? '' : `<numFmt numFmtId="${idOf(format, index)}" formatCode='${format}'/>`,
  );
  const styles = [0, ...formats.map(idOf)].map((id) => `<xf numFmtId="${id}"/>`);
  const parts = {
    '_rels/.rels': relations({ officeDocument: 'xl/workbook.xml' }),
    'xl/_rels/workbook.xml.rels': relations({
      worksheet: 'one.xml',
      styles: 'styles.xml',
      sharedStrings: '/xl/texts.xml',
    }),
    'xl/workbook.xml': `<workbook><sheets><sheet name="One" r:id="worksheet"/></sheets>${settings}</workbook>`,
    'xl/styles.xml': `<styleSheet><numFmts>${own.join('')}</numFmts><cellXfs>${styles.join('')}</cellXfs></styleSheet>`,
    'xl/texts.xml': `<sst>${strings}</sst>`,
    'xl/one.xml': `<worksheet><sheetData>${rows}</sheetData></worksheet>`,
  };
  const files = Object.entries(parts).map(([name, xml]) => [name, strToU8(change(xml))]);
  return Buffer.from(zipSync(Object.fromEntries(files), { level: 1 }));
}
