import { INVOICE, type World } from './world';

/** A command for an invoice of 1,476.13 euros, unless `data` says otherwise. */
export const invoiceCommand = (
  world: World,
  number: string,
  customer: string,
  { to = 'keyed', data = {}, filename, ...more }: any = {},
) =>
  world.command(to, {
    document: {
      template: 'invoice',
      data: { ...INVOICE, number, customer: { name: customer }, ...data },
      filename,
    },
    ...more,
  });
