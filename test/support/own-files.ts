import { randomUUID } from 'node:crypto';
import { zipSync } from 'fflate';

export const pdfSaying = (text: string) => Buffer.from(`%PDF-1.4\n% ${text}\n%%EOF\n`);

/** As a renderer makes it that never gives the same bytes twice. */
export const freshPdf = () => pdfSaying(randomUUID());

export const zipOf = (files: Record<string, any>) => Buffer.from(zipSync(files));

export const ABOUT = {
  title: 'Rechnung',
  number: '2026-117',
  customer: 'Müller & Söhne',
  date: '2026-12-01',
  amount: '1234.5',
  currency: 'EUR',
  locale: 'de',
};

/** For rows of `number,customer,date,amount,pdf`. */
export const ownFileSpec = (
  subject: string,
  deliveries: object[],
  document: object = {},
  key = 'own-{number}',
) =>
  JSON.stringify({
    subject,
    key,
    document: {
      file: '{pdf}',
      about: {
        title: 'Invoice',
        number: '{number}',
        customer: '{customer}',
        date: '{date}',
        amount: '{amount}',
        currency: 'EUR',
      },
      ...document,
    },
    deliveries,
  });
export const OWN_FILE_HEADER = 'number,customer,date,amount,pdf';
