import { timeFlag } from '../../apps/cli/context';

const at = (text) => timeFlag('--at', text);

test.each([
  ['2026-12-31 09:00 Europe/Berlin', '2026-12-31T08:00:00.000Z'],
  ['2027-07-01T09:00[Europe/Berlin]', '2027-07-01T07:00:00.000Z'],
  ['2027-07-01 09:00:30 America/Argentina/Buenos_Aires', '2027-07-01T12:00:30.000Z'],
  [' 2027-07-01 09:00 UTC ', '2027-07-01T09:00:00.000Z'],
  ['2027-10-31T02:30+01:00', '2027-10-31T01:30:00.000Z'],
  ['2027-10-31 02:30 +02:00', '2027-10-31T00:30:00.000Z'],
  ['2027-10-31T02:30:00.250Z', '2027-10-31T02:30:00.250Z'],
  // The first minutes on either side of a change.
  ['2027-03-28 03:00 Europe/Berlin', '2027-03-28T01:00:00.000Z'],
  ['2027-10-31 03:00 Europe/Berlin', '2027-10-31T02:00:00.000Z'],
])('%s is %s', (text, instant) => expect(at(text)).toBe(instant));

test.each([
  ['2027-03-28 02:30 Europe/Berlin', 'does not occur in Europe/Berlin'],
  ['2027-10-31 02:30 Europe/Berlin', 'as 2027-10-31T02:30:00+02:00 and as 2027-10-31T02:30:00+01:00'],
  ['2027-04-04 01:45 Australia/Lord_Howe', 'occurs twice'],
  ['2027-09-05 00:00 America/Santiago', 'does not occur'],
  ['2026-12-31 09:00', 'must be a time and its zone'],
  ['2026-12-31 09:00 Berlin', '"Berlin" is not one'],
  // Each of these stands for several zones, and the runtime would pick one.
  ['2027-07-01 09:00 IST', '"IST" is not one'],
  ['2027-07-01 09:00 EST', '"EST" is not one'],
  ['2026-12-31 Europe/Berlin', 'must be a date and a time of day'],
  ['31.12.2026 09:00 Europe/Berlin', 'must be a date and a time of day'],
  ['2027-02-30 09:00 Europe/Berlin', 'must be a date and a time of day'],
  ['', 'must be a time and its zone'],
])('%s gets a message', (text, message) => expect(() => at(text)).toThrow(message));
