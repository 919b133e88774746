// Data that does not fit a template may be right, and the worker out of date.
import { fieldName, type Problem } from '../protocol/problems';
import { IS_REQUIRED } from './data-schema';

/** Each document of a built-in template has its own, so nobody keeps them in the defaults. */
const OWN_FIELDS = /^document\.data\.(number|date|customer|items|title|body)\b/;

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
