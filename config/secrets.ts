import { resolve } from 'node:path';
import { fieldName, InvalidInputError, isInvalidInput, messageOf } from '../protocol/problems';
import { readTextFile } from './text-file';

export interface Sources {
  /** What relative paths start from. */
  directory: string;
  env: NodeJS.ProcessEnv;
}

/** `$${` stands for a literal `${`. */
const PLACEHOLDER = /\$(\$?)\{([^}]*)\}/g;

function lookUp(source: string, { directory, env }: Sources): string {
  if (source.startsWith('file:')) {
    return readTextFile('secret', resolve(directory, source.slice('file:'.length))).trim();
  }
  const value = env[source];
  if (value === undefined) throw new Error(`the environment variable ${source} is not set; set it`);
  return value;
}

/** Fills in `${NAME}` and `${file:PATH}` in one pass, so a secret is never read as a placeholder. */
export function fillIn(
  value: unknown,
  path: readonly PropertyKey[],
  sources: Sources,
  secrets: Set<string>,
): unknown {
  if (Array.isArray(value))
    return value.map((item, index) => fillIn(item, [...path, index], sources, secrets));
  if (value && typeof value === 'object') {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, fillIn(item, [...path, key], sources, secrets)]),
    );
  }
  if (typeof value !== 'string') return value;
  return value.replace(PLACEHOLDER, (placeholder, escaped: string, source: string) => {
    if (escaped) return placeholder.slice(1);
    try {
      const secret = lookUp(source, sources);
      secrets.add(secret);
      return secret;
    } catch (error) {
      const message = isInvalidInput(error) ? `${source}: ${error.problems[0]?.message}` : messageOf(error);
      throw new InvalidInputError('config', [{ field: fieldName(path), message }]);
    }
  });
}

/** The value with each placeholder left out, for reading its shape where its secrets are not at hand. */
export const withoutSecrets = (value: unknown): unknown =>
  value &&
  JSON.parse(JSON.stringify(value), (_, item) =>
    typeof item === 'string'
      ? item.replace(PLACEHOLDER, (whole, escaped) => (escaped ? whole.slice(1) : ''))
      : item,
  );
