import { DateTime, IANAZone } from 'luxon';

const LOCAL_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?$/;

/** The instant at which a zone's clocks show this time, or why there is not exactly one. */
export function instantAt(local: string, zone: string): { instant: string } | { problem: string } {
  // An abbreviation such as IST is taken for one of the several zones that it stands for.
  if (!IANAZone.isValidZone(zone) || !/\/|^(UTC|GMT)$/i.test(zone))
    return { problem: `needs a time zone such as Europe/Berlin; "${zone}" is not one` };
  const written = local.replace(' ', 'T');
  const time = DateTime.fromISO(written, { zone });
  if (!LOCAL_TIME.test(local) || !time.isValid)
    return { problem: 'must be a date and a time of day, such as 2026-12-31 09:00' };
  const wall = DateTime.fromISO(written, { zone: 'UTC' });
  if (time.setZone('UTC', { keepLocalTime: true }).toMillis() !== wall.toMillis())
    return { problem: `does not occur in ${zone}, where the clocks go forward past it; choose another time` };
  const [first, second] = time.getPossibleOffsets().map((each) => each.toISO({ suppressMilliseconds: true }));
  if (!second) return { instant: time.toUTC().toISO() };
  return {
    problem: `occurs twice in ${zone}, where the clocks go back: as ${first} and as ${second}; choose another time`,
  };
}
