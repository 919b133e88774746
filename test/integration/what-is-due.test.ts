// For any invoice, everything that states what is due states the same. Each is read as its reader would read it.
// PROPERTY_SEED chooses other invoices, and PROPERTY_RUNS says how many there are of each format.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Big from 'big.js';
import LABELS from '../../documents/templates/invoice/labels.json';
import { randomInvoices } from '../e-invoices/random';
import { folderWith } from '../support/documents';
import { rowsOf } from '../support/exports';
import { indexRows, untilIndexed } from '../support/index-rows';
import { attachmentsOf } from '../support/pdf';
import { smtpRig } from '../support/stand-ins/smtp';
import { worldTest } from '../support/world';

const seed = Number(process.env.PROPERTY_SEED ?? 29);
const runs = Number(process.env.PROPERTY_RUNS ?? 8);

const mayHaveCode = ({ currency, type, paymentMeans = 'transfer', bank }) =>
  currency === 'EUR' && type !== 'credit-note' && paymentMeans === 'transfer' && /^(DE|BE)/.test(bank.iban);

/** Few invoices have a QR code, so every third is drawn from those that may. */
const INVOICES = ['pdf', 'factur-x', 'xrechnung', 'peppol'].flatMap((format, index) => {
  const drawn = randomInvoices(runs * 12, seed + index, format).map((data) => ({ ...data, format }));
  const coded = drawn.filter(mayHaveCode).slice(0, Math.ceil(runs / 3));
  return [...new Set([...coded, ...drawn])].slice(0, runs);
});

const plain = (decimal: string) => new Big(decimal).plus(0).toFixed();

/** The last amount that follows the label, in the locale's own spelling. */
function amountAfter(label: string, text: string, locale: string): string | undefined {
  const money = new RegExp(
    `${label}\\s*:?\\s+((?:[A-Z]{2,3}|[-−\\s€$¥])*\\d(?:[., \\u00a0\\u202f]?\\d)*)`,
    'g',
  );
  const printed = [...text.matchAll(money)].at(-1)?.[1];
  const figures = printed?.replace(locale === 'en' ? /[^\d.]/g : /[^\d,]/g, '').replace(',', '.');
  return figures && plain(`${/[-−]/.test(printed!) ? '-' : ''}${figures}`);
}

function readWords(text: string, { locale }) {
  const labels = LABELS[locale.split('-')[0]];
  const total = amountAfter(labels.total, text, locale);
  return { total, due: amountAfter(labels.due, text, locale) ?? total };
}

function readXml(xml: string) {
  const amount = (names: string) =>
    plain(new RegExp(`<\\w+:(?:${names})\\b[^>]*>([^<]+)`).exec(xml)?.[1] ?? '0');
  const [total, due] = [
    amount('GrandTotalAmount|TaxInclusiveAmount'),
    amount('DuePayableAmount|PayableAmount'),
  ];
  const rest = new Big(total)
    .plus(amount('RoundingAmount|PayableRoundingAmount'))
    .minus(amount('TotalPrepaidAmount|PrepaidAmount'));
  expect(due).toBe(plain(rest.toFixed()));
  return { total, due };
}

/** A list counts a credit note against the invoices. */
function readListed({ amount, due }, { type }) {
  const stated = (decimal: string) =>
    plain(new Big(decimal).times(type === 'credit-note' ? -1 : 1).toFixed());
  return { total: stated(amount), due: stated(due || amount) };
}

function readPages(pdf: Buffer) {
  const options = { cwd: folderWith({ 'a.pdf': pdf }), encoding: 'utf8' } as const;
  execFileSync('pdftoppm', ['-r', '130', '-gray', 'a.pdf', 'page'], options);
  const scan = spawnSync('sh', ['-c', 'zbarimg -q --raw --nodbus -Sdisable -Sqrcode.enable page*'], options);
  // It exits with 4 when a page has no code.
  expect([0, 4]).toContain(scan.status);
  const text = execFileSync('pdftotext', ['-layout', 'a.pdf', '-'], options);
  return { text, coded: /^EUR([\d.]+)$/m.exec(scan.stdout)?.[1] };
}

worldTest(
  'the PDF, the XML, the QR code, the mail, the index and the export agree on what is due',
  async (world) => {
    const relay = await smtpRig();
    let workflowIds: string[];
    try {
      world.configure(({ destinations }) => Object.assign(destinations, { mail: relay.settings }));
      await world.startWorker();
      workflowIds = await Promise.all(
        INVOICES.map(async (data, index) => {
          const step = { destination: 'mail', params: { to: `to-${index}@example.com` } };
          const command = world.command([step], { document: { template: 'invoice', data } });
          const { workflowId, state, reason } = await world.deliver(command);
          expect({ index, state, reason }).toEqual({ index, state: 'delivered' });
          await world.closed(workflowId);
          return workflowId;
        }),
      );
    } finally {
      await relay.close();
    }
    await untilIndexed(world.configFile);
    const indexed = await indexRows(world.configFile);
    expect((await world.cli('export', '--subject', world.subject, '--out', 'all.csv')).code).toBe(0);
    const exported = rowsOf(readFileSync(join(world.directory, 'all.csv')));

    const seen = { code: 0, 'credit note': 0, 'less than the total': 0, nothing: 0 };
    for (const [index, data] of INVOICES.entries()) {
      const mail = relay.messages.find(({ recipients }) => recipients[0] === `to-${index}@example.com`);
      const [first, second = first] = mail.attachments.map(({ content }) => Buffer.from(content));
      const { text, coded } = readPages(second);
      const xml = data.format === 'factur-x' ? attachmentsOf([first])[0]['factur-x.xml'] : String(first);
      const pdf = readWords(text, data);
      const others = {
        text: readWords(mail.text, data),
        html: readWords(mail.html.replace(/<[^>]+>/g, '  '), data),
        index: readListed(JSON.parse(indexed[workflowIds[index]].document), data),
        export: readListed(
          exported.find(({ workflowId }) => workflowId === workflowIds[index]),
          data,
        ),
        ...(data.format !== 'pdf' && { xml: readXml(xml) }),
        ...(coded && { code: { ...pdf, due: plain(coded) } }),
      };
      for (const [where, stated] of Object.entries(others))
        expect({ seed, index, where, ...stated }).toEqual({ seed, index, where, ...pdf });
      const { paymentMeans = 'transfer', type } = data;
      if (paymentMeans === 'paid') expect(pdf.due).toBe('0');
      if (coded)
        expect([paymentMeans, type === 'credit-note', Number(pdf.due) > 0]).toEqual([
          'transfer',
          false,
          true,
        ]);

      if (coded) seen.code++;
      if (type === 'credit-note') seen['credit note']++;
      if (Number(pdf.due) && Number(pdf.due) < Number(pdf.total)) seen['less than the total']++;
      if (pdf.due === '0') seen.nothing++;
    }
    expect(Object.keys(seen).filter((kind) => !seen[kind])).toEqual([]);
  },
);
