// A billing service that makes its own PDFs, and has Z29C mail and archive them. Run it with `node own-file.mjs`.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { after, test } from 'node:test';
import { startSandbox } from 'z29c/testing';

const { client, effects, loseNextReply, stop } = await startSandbox({
  destinations: { mail: 'sandbox-mail', archive: 'keyed' },
});
after(stop);

/** It stands in for your PDF library. Like most, it never gives the same bytes twice. */
const makePdf = ({ number }) => Buffer.from(`%PDF-1.4\n% Invoice ${number}, ID ${randomUUID()}\n%%EOF\n`);

function sendInvoice(invoice, bytes) {
  const { number, customer, email, date, total, revision } = invoice;
  return client.submit({
    subject: 'acme',
    key: `invoice-${number}`,
    document: {
      bytes,
      about: { title: 'Rechnung', number, customer, date, amount: total, currency: 'EUR', locale: 'de' },
      version: revision,
    },
    deliveries: [{ destination: 'mail', params: { to: email } }, { destination: 'archive' }],
  });
}

test('an invoice goes once, although a reply is lost and its job runs twice', async () => {
  const invoice = {
    number: '1042',
    customer: 'Ana Lima',
    email: 'ana@example.com',
    date: '2026-12-01',
    total: '1190.00',
    revision: '1',
  };
  const first = makePdf(invoice);
  loseNextReply('archive');
  const { workflowId } = await sendInvoice(invoice, first);
  assert.equal((await sendInvoice(invoice, makePdf(invoice))).status, 'already-accepted');

  const { state, steps } = await client.wait(workflowId);
  assert.equal(state, 'delivered');
  assert.equal(steps.find(({ id }) => id === 'archive').receipt.via, 'replay');
  for (const destination of ['mail', 'archive'])
    assert.deepEqual(
      effects(destination).map(({ bytes }) => Buffer.from(bytes)),
      [first],
    );
  const [{ mail }] = effects('mail');
  assert.equal(mail.subject, 'Rechnung 1042');
  assert.match(mail.text, /Betrag: 1\.190,00/);
});
