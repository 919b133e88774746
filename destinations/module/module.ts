import { resolve } from 'node:path';
import { z } from 'zod';
import { REDACTED } from '../../config/redactor';
import { jsonObject } from '../../protocol/fields';
import { outcomeSchema } from '../../protocol/journal';
import { InvalidInputError, messageOf, parseInput } from '../../protocol/problems';
import type { Call, DestinationType, Outcome } from '../adapter';
import type { Context, DestinationDefinition } from '../define';
import { plainEvents, signedEvents } from '../events';
import { REFERENCE_NOT_KEPT } from '../outcomes';
import { CREDENTIAL_NAME, commonSettings } from '../settings';

const modulePath = z.string().min(1);
const moduleSettings = commonSettings.extend({
  module: modulePath.describe('The path of your module, in CommonJS or ES.'),
  options: jsonObject.default({}).describe('Settings that your module receives.'),
  events: signedEvents,
});

type Definition = DestinationDefinition<unknown, unknown, unknown>;

const method = z.custom((value) => typeof value === 'function', 'must be a function');
const schema = z.custom(
  (value) => typeof (value as z.ZodType | undefined)?.safeParse === 'function',
  'must be a zod schema; "z" is exported by z29c/destination',
);

const definitionSchema = z.object(
  {
    options: schema.optional(),
    params: schema.optional(),
    attachments: z.boolean().optional(),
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
function loadDefinition(name: string, directory: string, path: string): Definition {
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

/** Strict, so that `{ ok: false }` or `{ error }` is not taken for a success. */
const receiptSchema = z.strictObject({
  reference: z.union([z.string(), z.int().transform(String)]).nullish(),
  details: jsonObject.optional(),
  partial: z.boolean().optional(),
});

/** Silence is no receipt: a `send` that forgot an `await` returns nothing too. */
function readOutcome(answer: unknown): Outcome {
  // An instance, such as a Response, may have no field of its own and so look like `{}`.
  const isPlain =
    Boolean(answer) && !Object.getPrototypeOf(Object.getPrototypeOf(answer) ?? Object.prototype);
  const receipt = isPlain ? receiptSchema.safeParse(answer).data : undefined;
  if (receipt) return { status: 'accepted', ...receipt, reference: receipt.reference ?? undefined };
  return (
    outcomeSchema.safeParse(answer).data ?? {
      status: 'unknown',
      message:
        'the module gave no receipt; it must return { reference } or {}, or refused(), tryLater() or blocked()',
    }
  );
}

export const moduleDestination: DestinationType<z.output<typeof moduleSettings>> = {
  settings: moduleSettings,
  paramsFor: ({ name, directory, read }) =>
    loadDefinition(name, directory, read('module', modulePath)).params ?? jsonObject,
  takesSeveralFiles: ({ name, directory, read }) =>
    loadDefinition(name, directory, read('module', modulePath)).attachments === true,

  open({ module, options: stated, events }, { name, directory, rotates }) {
    const definition = loadDefinition(name, directory, module);
    const options = parseInput('config', definition.options ?? z.unknown(), stated, [
      'destinations',
      name,
      'options',
    ]);
    const secrets: string[] = [];
    const withoutCredentials = (value: unknown, path: string[]): unknown => {
      if (value && typeof value === 'object') {
        const entries = Object.entries(value).map(([key, item]) => [
          key,
          withoutCredentials(item, [...path, key]),
        ]);
        return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
      }
      if (!path.some((key) => CREDENTIAL_NAME.test(key)) && !rotates('options', ...path)) return value;
      secrets.push(String(value).replace(/^(Bearer|Basic) /, ''));
      return undefined;
    };
    const fingerprint = [module, withoutCredentials(stated, [])];

    /** The module never sees `claim`, so it cannot forget it. */
    async function within<Answer>(
      { signal, claim }: Call & { claim?(): Promise<void> },
      use: (context: Context<unknown, unknown>) => Answer | Promise<Answer>,
    ): Promise<Answer> {
      const session = await definition.connect?.({ options, signal, session: undefined });
      try {
        await claim?.();
        return await use({ options, signal, session });
      } finally {
        // Neither a failure nor a hang in saying goodbye may cost the receipt.
        Promise.resolve()
          .then(() => definition.disconnect?.(session))
          .catch(() => {});
      }
    }

    const lookup = definition.lookup?.bind(definition);
    const withdraw = definition.withdraw?.bind(definition);
    return {
      ...plainEvents(events),
      endpoint: String(definition.endpoint?.(options) ?? module),
      fingerprint,
      secrets,
      claimsItself: true,
      send: (sending, call) => within(call, (context) => definition.send(sending, context)).then(readOutcome),
      lookup: lookup && ((shipment, call) => within(call, (context) => lookup(shipment, context))),
      withdraw:
        withdraw &&
        (async (request, call) =>
          request.reference?.includes(REDACTED)
            ? REFERENCE_NOT_KEPT
            : readOutcome(await within(call, (context) => withdraw(request, context)))),
    };
  },
};
