// What could make a customer pay twice, or into nowhere.
import { isQRIBAN } from 'ibantools';
import { fitsMod97 } from '../check-digits';
import type { Invoice } from '../model';
import { findMeans } from '../payment';
import { describeReferenceKinds, readPaymentReference } from '../payment-reference';
import { Exact, type Totals } from '../totals';
import type { Demand } from './demand';

/** Three characters of the creditor's own choice follow the check digits, and do not count towards them. */
const SEPA_CREDITOR = /^([A-Z]{2}\d\d)[A-Z\d]{3}([A-Z\d]+)$/;

export function checkPayment(invoice: Invoice, totals: Totals, demand: Demand): void {
  const { paymentMeans, mandate, bank, paymentReference, prepaid } = invoice;
  const means = findMeans(invoice, totals.due);
  demand(
    paymentMeans || !(mandate?.id || mandate?.iban || invoice.cardLastDigits),
    ['paymentMeans'],
    'is needed with a mandate or a card; give "direct-debit" or "card", or "transfer" if the customer is to make one',
  );
  demand(
    paymentMeans !== 'paid' || !Number(prepaid ?? 0) || new Exact(prepaid ?? 0).eq(totals.prepaid),
    ['prepaid'],
    'is not the whole amount, although paymentMeans says that all is paid; remove one of the two',
  );
  if (means === 'direct-debit') {
    demand(mandate?.id, ['mandate', 'id'], "is needed for a direct debit; give the mandate's reference");
    const [, head, rest] = SEPA_CREDITOR.exec(mandate?.creditorId ?? '') ?? [];
    demand(
      !head || fitsMod97(head + rest),
      ['mandate', 'creditorId'],
      'has wrong check digits; look for a slip',
    );
  }
  if (means !== 'transfer') return;
  demand(
    bank || invoice.payment,
    ['bank', 'iban'],
    'is needed for a transfer, unless "payment" names the account',
  );
  demand(
    paymentReference || !bank || !isQRIBAN(bank.iban),
    ['bank', 'iban'],
    "is a Swiss QR-IBAN, which takes only transfers with a QR reference; give that as paymentReference, or use the account's ordinary IBAN",
  );
  demand(
    !paymentReference || readPaymentReference(invoice),
    ['paymentReference'],
    `must be ${describeReferenceKinds(invoice)}, with the right check digits; other words belong in "payment"`,
  );
}
