import { resolve } from 'node:path';
import { z } from 'zod';
import { InvalidInputError, messageOf, parseInput } from '../../protocol/problems';
import type { DestinationDefinition } from '../define';

export type Definition = DestinationDefinition<unknown, unknown, unknown>;

const method = z.custom((value) => typeof value === 'function', 'must be a function');
const schema = z.custom(
  (value) => typeof (value as z.ZodType | undefined)?.safeParse === 'function',
  'must be a zod schema; "z" is exported by z29c/destination',
);

const definitionSchema = z.object(
  {
    options: schema.optional(),
    params: schema.optional(),
    endpoint: method.optional(),
    connect: method.optional(),
    disconnect: method.optional(),
    send: method,
    lookup: method.optional(),
    withdraw: method.optional(),
  },
  { error: 'must export the result of defineDestination({ send })' },
);

/** A CommonJS or ES module. It is the operator's trusted code, and is read once for the life of the process. */
export function loadDefinition(name: string, directory: string, path: string): Definition {
  const field = ['destinations', name, 'module'];
  let exported: { default?: unknown } | undefined;
  try {
    exported = require(resolve(directory, path));
  } catch (error) {
    const message = `${path} could not be loaded: ${messageOf(error).split('\n')[0]}`;
    throw new InvalidInputError('config', [{ field: field.join('.'), message }]);
  }
  const definition = exported?.default ?? exported;
  parseInput('config', definitionSchema, definition, field);
  return definition as Definition;
}
