import { gather } from '../../store/gather';
import { gate } from '../support/waiting';

test('what is asked for together shares a call, within its weight, and a failure is only that call’s', async () => {
  const calls: number[][] = [];
  const first = gate();
  const double = gather(
    async (items: number[]) => {
      if (calls.push(items) === 1) await first.pass();
      if (items.includes(4)) throw new Error('four');
      return items.map((item) => item * 2);
    },
    { callsAtOnce: 1, weigh: (item) => (item > 9 ? 5 : 0.5) },
  );
  const early = [1, 2].map(double);
  await first.reached;
  const late = [3, 4, 10, 5].map((item) => double(item).catch(({ message }) => message));
  first.open();
  expect(await Promise.all([...early, ...late])).toEqual([2, 4, 'four', 'four', 20, 10]);
  expect(calls).toEqual([[1, 2], [3, 4], [10], [5]]);
});
