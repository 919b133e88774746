import { z } from 'zod';
import { destinationType, serves } from '../../destinations/destinations';
import { MAX_NOTE_CHARACTERS } from '../../protocol/action';
import {
  type Capabilities,
  capabilitiesSchema,
  type DestinationInfo,
  warningsSchema,
} from '../../protocol/api';
import { MAX_DELIVERIES } from '../../protocol/command';
import { jsonObject, name } from '../../protocol/fields';
import { MAX_INPUT_BYTES, normaliseJson } from '../../protocol/json';
import { MAX_LABEL_CHARACTERS } from '../../protocol/names';
import { InvalidInputError, parseInput } from '../../protocol/problems';
import { MAX_UPLOAD_BYTES } from '../../protocol/upload';
import { HttpProblem } from '../problems';
import type { Route } from '../route';
import type { Services } from '../services';

/** For one subject at once. A preview may take a core, and must not queue up behind a typist. */
const MAX_PREVIEWS = 4;

const previewSchema = z.strictObject({ template: name, data: jsonObject });

const readPreview = (body: unknown): z.output<typeof previewSchema> =>
  parseInput('preview', previewSchema, normaliseJson('preview', body));

/** What a destination promises and takes. Its address and credentials stay in the config. */
async function describe(
  { config, destinations, sandbox }: Services,
  id: string,
  subject: string,
): Promise<DestinationInfo[]> {
  const [destination, type] = [await destinations.get(id), destinationType(config, id)];
  if (!destination || !type || !serves(destination, subject)) return [];
  const { contract, withdrawal, notes, endpoint } = destination;
  const { version, dedupeWindowMs, lookup } = contract;
  return [
    {
      name: id,
      type: destination.type,
      contract: {
        version,
        dedupe: dedupeWindowMs ? { windowMs: dedupeWindowMs } : undefined,
        lookup: lookup && { settleMs: lookup.settleMs, provesAbsence: lookup.provesAbsence },
        withdraw: withdrawal && { limits: withdrawal.limits },
        notes,
      },
      params: z.toJSONSchema(type.params, { io: 'input', unrepresentable: 'any' }),
      needsApproval: destination.needsApproval || undefined,
      sandbox: (sandbox && endpoint.startsWith(`${sandbox.url}/`)) || undefined,
    },
  ];
}

export function capabilityRoutes(services: Services): Route[] {
  const { client, documents, destinations, settings } = services;
  const previews = new Map<string, number>();
  const count = (subject: string, change: number): number => {
    previews.set(subject, (previews.get(subject) ?? 0) + change);
    return previews.get(subject) ?? 0;
  };
  const { temporalUi, requestsPerMinute } = settings;
  return [
    {
      id: 'getCapabilities',
      method: 'GET',
      path: '/v1/capabilities',
      summary: 'List the templates, the destinations with their contracts, the key window and the limits.',
      answers: { 200: ['What a command may use.', capabilitiesSchema] },
      problems: ['unavailable'],
      handle: async ({ caller }): Promise<Capabilities> => ({
        templates: await documents.templates(),
        destinations: (
          await Promise.all(destinations.names.map((id) => describe(services, id, caller.subject)))
        ).flat(),
        keyWindowMs: await client.keyWindowMs(),
        limits: {
          commandBytes: MAX_INPUT_BYTES,
          uploadBytes: MAX_UPLOAD_BYTES,
          deliveries: MAX_DELIVERIES,
          keyCharacters: MAX_LABEL_CHARACTERS,
          noteCharacters: MAX_NOTE_CHARACTERS,
          requestsPerMinute,
        },
        search: services.finder.index !== undefined,
        temporalWorkflowsUrl:
          temporalUi &&
          `${temporalUi}/namespaces/${encodeURIComponent(client.temporal.namespace)}/workflows/`,
      }),
    },
    {
      id: 'preview',
      method: 'POST',
      path: '/v1/previews',
      summary: 'Render a template. Nothing is recorded or sent, so it needs no key.',
      role: 'sender',
      body: previewSchema,
      answers: { 200: ['The bytes that a delivery of this data would send.', 'pdf'] },
      problems: ['cannot-render'],
      async handle({ request, reply, caller }) {
        const { template, data } = readPreview(request.body);
        try {
          if (count(caller.subject, 1) > MAX_PREVIEWS)
            throw new HttpProblem(
              'rate-limited',
              `At most ${MAX_PREVIEWS} previews are made at once.`,
              {},
              1,
            );
          const result = await documents.render(template, data, caller.subject);
          if (result.status === 'invalid-data') throw new InvalidInputError('preview', result.problems);
          if (result.status === 'stopped') throw new HttpProblem('cannot-render', result.message);
          return reply.type('application/pdf').send(result.bytes);
        } finally {
          count(caller.subject, -1);
        }
      },
    },
    {
      id: 'getWarnings',
      method: 'POST',
      path: '/v1/warnings',
      summary:
        "List what is valid in a template's data, but more often a slip than meant. Nothing is recorded.",
      role: 'sender',
      body: previewSchema,
      answers: { 200: ['The warnings. Data that is not valid has none.', warningsSchema] },
      problems: [],
      async handle({ request }): Promise<z.output<typeof warningsSchema>> {
        const { template, data } = readPreview(request.body);
        return { warnings: await documents.warnings(template, data) };
      },
    },
  ];
}
