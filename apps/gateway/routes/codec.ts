// Temporal's codec server protocol, by which its UI and its CLI show encrypted runs.
import type { Payload } from '@temporalio/common';
import { z } from 'zod';
import { MAX_INPUT_BYTES } from '../../../protocol/json';
import { messageOf, parseInput } from '../../../protocol/problems';
import { HttpProblem } from '../problems';
import type { Route } from '../route';

/** The largest body holds 100,000, which take seconds together. */
const PAYLOADS_AT_ONCE = 2000;

const payloadsSchema = z.object({
  payloads: z.array(
    z.object({ metadata: z.record(z.string(), z.base64()).nullish(), data: z.base64().nullish() }),
  ),
});

const convert = <From, To>(
  { metadata, data }: { metadata?: Record<string, From> | null; data?: From | null },
  change: (value: From) => To,
): { metadata: Record<string, To>; data?: To } => ({
  metadata: Object.fromEntries(Object.entries(metadata ?? {}).map(([name, value]) => [name, change(value)])),
  data: data ? change(data) : undefined,
});

export const codecRoutes: Route[] = (['decode', 'encode'] as const).map((verb) => ({
  id: `${verb}Payloads`,
  method: 'POST',
  path: `/v1/codec/${verb}`,
  summary: `${verb === 'decode' ? 'Decrypt' : 'Encrypt'} Temporal's payloads, for an operator.`,
  forTemporalUi: true,
  body: payloadsSchema,
  answers: { 200: ['The payloads, in their order.', payloadsSchema] },
  problems: ['forbidden'],
  async handle({ request, client: { temporal }, limiter }) {
    const [codec] = temporal.client.options.loadedDataConverter.payloadCodecs;
    const given = parseInput('request', payloadsSchema, request.body);
    // A UI has one codec for all its namespaces.
    if (!codec || (request.headers['x-namespace'] || temporal.namespace) !== temporal.namespace) return given;
    const payloads: typeof given.payloads = [];
    for (let start = 0; start < given.payloads.length; start += PAYLOADS_AT_ONCE) {
      if (start) await limiter.pace({ bytes: MAX_INPUT_BYTES, isJson: true });
      const some: Payload[] = given.payloads
        .slice(start, start + PAYLOADS_AT_ONCE)
        .map((each) => convert(each, (text) => Buffer.from(text, 'base64')));
      const changed = await codec[verb](some).catch((error: unknown) => {
        throw new HttpProblem('invalid', messageOf(error));
      });
      payloads.push(
        ...changed.map((each) => convert(each, (bytes) => Buffer.from(bytes).toString('base64'))),
      );
    }
    return { payloads };
  },
}));
