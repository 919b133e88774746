import { stringify } from 'yaml';

/** A spec for rows of `number,amount,to,fault`. */
export const specFor = (world, document: object = INVOICE) =>
  world.file(
    'spec.yaml',
    stringify({
      subject: world.subject,
      key: 'invoice-{number}',
      document,
      deliveries: [{ id: 'step', destination: '{to}', params: { fault: '{fault?}' } }],
    }),
  );

const INVOICE = {
  template: 'invoice',
  filename: '{number}.pdf',
  data: {
    number: '{number}',
    date: '2026-12-01',
    currency: 'EUR',
    seller: { name: 'Seller' },
    customer: { name: 'Customer' },
    items: { $rows: { description: 'Work', unitPrice: '{amount}' } },
  },
};

export const sheetOf = (world, name, rows: string[]) =>
  world.file(name, ['number,amount,to,fault', ...rows].join('\n'));

/** To the destination that would show any repeat as a second effect. */
export const opaqueRows = (count) =>
  Array.from({ length: count }, (_, index) => `${index},${index}.50,opaque,`);
