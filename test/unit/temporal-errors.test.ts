import { isUnanswered } from '../../client/errors';

const failedPrecondition = (message: string) =>
  new Error('Failed to describe schedule', { cause: Object.assign(new Error(message), { code: 9 }) });

test('a server that has just started, and cannot describe a Schedule yet, is waited for', () => {
  const warmingUp = '9 FAILED_PRECONDITION: no poller seen for task queue recently, worker may be down';
  expect(
    [warmingUp, '9 FAILED_PRECONDITION: namespace is not active'].map(failedPrecondition).map(isUnanswered),
  ).toEqual([true, false]);
});
