// Data that does not fit a template may be right, and the worker out of date.
import { fieldName, type Problem } from '../protocol/problems';
import { type DataCheck, IS_REQUIRED } from './data-schema';
import { liesInDefaults } from './documents';

/** Each document of a built-in template has its own, so nobody keeps them in the defaults. */
const OWN_FIELDS = /^document\.data\.(number|date|customer|items|title|body)\b/;

/** Those of the built-in templates that a subject keeps in its defaults, as it may for a template of its own. */
const SHARED_FIELDS =
  /^document\.data\.(seller|sender|signature|bank|payment|currency|locale|taxRate|logo|paper)\b/;
/** What data that was written for a later version of a template looks like. */
const IS_NEW = /^(is not a known field|must be one of)/;

function listFields(value: unknown, path: (string | number)[]): string[] {
  const inner = typeof value === 'object' && value ? Object.entries(value) : [];
  return [
    fieldName(path),
    ...inner.flatMap(([name, each]) =>
      listFields(each, [...path, Array.isArray(value) ? Number(name) : name]),
    ),
  ];
}

/** Whether each problem is a gap that a default could fill. One such as `taxRate` also fills those of the lines. */
export function mayLackDefaults(problems: Problem[], data: unknown): boolean {
  const given = new Set(listFields(data, ['document', 'data']));
  return problems.every(
    ({ field, message }) => !given.has(field) && !(OWN_FIELDS.test(field) && message === IS_REQUIRED),
  );
}

/** What the sender has to mend. A problem that a default or a later template may be expected to mend is left out. */
export function findSendersFaults(
  { problems, refusals = [], isBuiltIn }: DataCheck,
  data: unknown,
): Problem[] {
  const given = new Set(problems.length ? listFields(data, ['document', 'data']) : []);
  const mayBeOutdated = !isBuiltIn && problems.some(({ message }) => IS_NEW.test(message));
  const isSenders = ({ field, message }: Problem): boolean => {
    if (given.has(field)) return Boolean(isBuiltIn) || !IS_NEW.test(message);
    if (message !== IS_REQUIRED || mayBeOutdated) return false;
    return isBuiltIn ? OWN_FIELDS.test(field) : !SHARED_FIELDS.test(field);
  };
  return [...problems.filter(isSenders), ...refusals].filter((problem) => !liesInDefaults(problem));
}
