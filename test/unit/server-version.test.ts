import { versionFinding } from '../../apps/cli/doctor/temporal-checks';

test.each(['1.9.0', '1.30.4'])('doctor warns of Temporal %s', (version) => {
  expect(versionFinding(version)).toMatchObject({
    status: 'warning',
    remedy: expect.stringContaining('1.31'),
  });
});

test.each(['1.31.0', '1.100.2', '2.0.0'])('doctor takes Temporal %s', (version) => {
  expect(versionFinding(version)).toBe(version);
});
