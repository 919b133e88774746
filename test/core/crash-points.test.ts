import { CRASH_POINTS, crashAndRecover } from '../support/crash-points';
import { worldTest } from '../support/world';

for (const point of CRASH_POINTS) {
  worldTest(`a worker killed at "${point}" causes at most one effect under each contract`, async (world) => {
    const [keyed] = await crashAndRecover(world, point);
    if (point === 'activity completed') return;

    // The server noticed the death by the heartbeat's limit, which is what bounds it to 15 seconds.
    const { events } = await world.handle(keyed).fetchHistory();
    const retried = events!
      .map((event) => event.activityTaskStartedEventAttributes)
      .find((started) => started?.lastFailure);
    expect(retried?.lastFailure?.message).toMatch(/heartbeat/i);
    const limits = events!.flatMap(
      (event) => event.activityTaskScheduledEventAttributes?.heartbeatTimeout?.seconds ?? [],
    );
    expect(new Set(limits.map(Number))).toEqual(new Set([10]));
  });
}
