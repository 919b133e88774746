import { lines, openDocuments, renderersOf, sampleOf } from '../support/documents';

it('levels off in memory over 1,000 documents, some of which fail', async () => {
  const documents = openDocuments();
  const invoice = sampleOf('invoice');
  const counts = { rendered: 0, stopped: 0 };
  const samples: { pid: number; megabytes: number }[] = [];
  for (let index = 1; index <= 1000; index++) {
    const customer = { name: index % 10 ? `Customer ${index}` : `東 ${index}` };
    const { status } = await documents.render('invoice', {
      ...invoice,
      number: `N${index}`,
      customer,
      items: lines(1 + (index % 9)),
    });
    counts[status]++;
    if (index % 250 === 0) samples.push(...renderersOf(process.pid));
  }
  expect(counts).toEqual({ rendered: 900, stopped: 100 });
  expect(samples.at(-1)!.megabytes).toBeLessThan(samples[0].megabytes * 1.25);
  // A renderer that leaked and was replaced would hide the leak.
  expect(new Set(samples.map(({ pid }) => pid)).size).toBe(1);
});
