import { duplicatesIn, readLedger } from '../../protocol/rules/ledger';

const at = '2027-01-01T00:00:00.000Z';
const claim = (generation) => ({ at, type: 'claim', generation, contract: { version: '1' } });
const decision = (action, more = {}) => ({ at, type: 'decision', action: { action, ...more } });
const report = (generation, reference) => ({
  at,
  type: 'report',
  generation,
  report: { status: 'delivered', reference },
});

test("a reviewer's receipt does not hide that both of two sends were reported", () => {
  const entries: any[] = [
    claim(1),
    decision('authorize-duplicate'),
    claim(2),
    decision('attach-receipt', { reference: 'first' }),
    report(2, 'second'),
    report(1, 'first'),
  ];
  expect(duplicatesIn(readLedger(entries))).toMatchObject([{ generation: 2, reference: 'second' }]);
});
