import { hashKey } from '@tanstack/react-query';
import { fieldOfFile, filesOf } from '../../../protocol/files';
import type { Problem } from '../../../protocol/problems';
import { isRefused } from '../outbox/forms';
import type { Entry, SavedRequest } from '../outbox/records';
import { isWithin } from './problems';

/** Whether the value at the path, or else the nearest that held it, is as it was. */
function isUnchanged(before: unknown, after: unknown, [name, ...rest]: string[]): boolean {
  const [from, to] = [before, after].map((value) => (name === undefined ? undefined : Object(value)[name]));
  return from === undefined ? hashKey([before]) === hashKey([after]) : isUnchanged(from, to, rest);
}

/** Why the form's last Submit was refused, less what has been changed since. */
export function readRefusal(entry: Entry | undefined, request: SavedRequest): Problem[] {
  if (!isRefused(entry)) return [];
  const { problems, reason } = entry.ending ?? {};
  const { confirmedAt, ...refused } = entry.request;
  const data = filesOf(refused).map((_, position) => `${fieldOfFile(position)}.data`);
  return (problems ?? (reason ? [{ field: '', message: reason }] : [])).filter((problem) => {
    // One field of a document can mend another, and the preview reports what is still wrong there.
    const path = data.find((each) => isWithin(problem, each)) ?? problem.field;
    return isUnchanged(refused, request, path.match(/[^.[\]]+/g) ?? []);
  });
}
