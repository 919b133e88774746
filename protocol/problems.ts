import type { z } from 'zod';
import { excerpt } from './reasons';

/** One thing wrong with an input: where it is, and what to do about it. */
export interface Problem {
  /** A path such as `document.data.items[0].quantity`; empty for the input as a whole. */
  field: string;
  message: string;
}

/** With the two limits below, this keeps a refusal small however large the input was. */
const MAX_PROBLEMS = 100;
const MAX_FIELD_CHARACTERS = 500;
const MAX_MESSAGE_CHARACTERS = 2000;

/** The input was refused before anything was recorded, so a corrected one may use the same key. */
export class InvalidInputError extends Error {
  override readonly name = 'InvalidInputError';

  constructor(
    readonly what: string,
    readonly problems: Problem[],
  ) {
    super(`Invalid ${what}: ${describeProblems(problems)}`);
  }
}

/** As many as a reply may hold, and then one that says that there are more. */
export function firstProblems(problems: Problem[]): Problem[] {
  const first = problems.slice(0, MAX_PROBLEMS).map(({ field, message }) => ({
    field: excerpt(field, MAX_FIELD_CHARACTERS),
    message: excerpt(message, MAX_MESSAGE_CHARACTERS),
  }));
  if (problems.length <= MAX_PROBLEMS) return first;
  return [...first, { field: '', message: 'there are more problems; mend these first' }];
}

/** By name, because `instanceof` fails between two copies of this module. */
export function isInvalidInput(error: unknown): error is InvalidInputError {
  return (error as Error | undefined)?.name === 'InvalidInputError';
}

/** More than this in one message hides the first, which usually causes the rest. */
const MAX_PROBLEMS_SHOWN = 10;

export function describeProblems(problems: Problem[]): string {
  const lines = problems
    .slice(0, MAX_PROBLEMS_SHOWN)
    .map(({ field, message }) => (field ? `${field}: ${message}` : message));
  if (problems.length > lines.length)
    lines.push(
      problems.length > MAX_PROBLEMS ? 'and many more' : `and ${problems.length - lines.length} more`,
    );
  return lines.join('; ');
}

export function fieldName(path: readonly PropertyKey[]): string {
  return path
    .map((part, index) =>
      typeof part === 'number'
        ? `[${part}]`
        : `${index ? '.' : ''}${excerpt(String(part), MAX_FIELD_CHARACTERS)}`,
    )
    .join('');
}

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type' && issue.input === undefined) return 'is required; add it';
  if (issue.code === 'invalid_type' && issue.expected === 'string' && typeof issue.input === 'number') {
    return 'must be text; put it in quotes';
  }
  if (issue.code === 'unrecognized_keys') {
    const known = Object.keys((issue.inst as Partial<z.ZodObject> | undefined)?.shape ?? {});
    return `is not a known field; remove it${known.length ? ` or use one of: ${known.join(', ')}` : ''}`;
  }
  return undefined;
}

/** Parses `input`, or throws an {@link InvalidInputError} whose fields start with `prefix`. */
export function parseInput<Schema extends z.ZodType>(
  what: string,
  schema: Schema,
  input: unknown,
  prefix: readonly PropertyKey[] = [],
): z.output<Schema> {
  const result = schema.safeParse(input, { error: wording });
  if (result.success) return result.data;
  const few = <Item>(items: Item[]): Item[] => items.slice(0, MAX_PROBLEMS + 1);
  const problems = few(result.error.issues).flatMap((issue) => {
    const paths =
      issue.code === 'unrecognized_keys' ? few(issue.keys).map((key) => [...issue.path, key]) : [issue.path];
    const message = (issue.code === 'invalid_key' && issue.issues[0]?.message) || issue.message;
    return paths.map((path) => ({ field: fieldName([...prefix, ...path]), message }));
  });
  throw new InvalidInputError(what, firstProblems(problems));
}

/** The problems that `check` throws, as a list. */
export function problemsOf(check: () => unknown): Problem[] {
  try {
    check();
    return [];
  } catch (error) {
    if (isInvalidInput(error)) return error.problems;
    throw error;
  }
}

/** What `parse` returns, or nothing if it refuses its input. */
export function ifValid<Value>(parse: () => Value): Value | undefined {
  try {
    return parse();
  } catch (error) {
    if (isInvalidInput(error)) return undefined;
    throw error;
  }
}

/** An error's text. Node reports a refused connection to several addresses with a code and no message. */
export function messageOf(error: unknown): string {
  const { message, code } = (error ?? {}) as { message?: unknown; code?: unknown };
  return String(message || code || error);
}
