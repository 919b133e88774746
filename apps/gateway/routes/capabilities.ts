import { z } from 'zod';
import { serves } from '../../../config/subjects';
import { destinationType } from '../../../destinations/destinations';
import { MAX_NOTE_CHARACTERS } from '../../../protocol/action';
import { type Capabilities, capabilitiesSchema, type DestinationInfo } from '../../../protocol/api';
import { MAX_DELIVERIES } from '../../../protocol/command';
import { MAX_ATTACHMENTS } from '../../../protocol/files';
import { MAX_INPUT_BYTES } from '../../../protocol/json';
import { MAX_LABEL_CHARACTERS } from '../../../protocol/names';
import { MAX_UPLOAD_BYTES } from '../../../protocol/upload';
import type { Route } from '../route';
import type { Services } from '../services';

/** What a destination promises and takes. Its address and credentials stay in the config. */
async function describe(
  { config, destinations, sandbox }: Services,
  id: string,
  subject: string,
): Promise<DestinationInfo[]> {
  const [destination, type] = [await destinations.get(id), destinationType(config, id)];
  if (!destination || !type || !serves(destination, subject)) return [];
  const { contract, withdrawal, notes, endpoint } = destination;
  const { version, dedupeWindowMs, lookup, reportWaitMs } = contract;
  return [
    {
      name: id,
      type: destination.type,
      contract: {
        version,
        dedupe: dedupeWindowMs ? { windowMs: dedupeWindowMs } : undefined,
        lookup: lookup && { settleMs: lookup.settleMs, provesAbsence: lookup.provesAbsence },
        withdraw: withdrawal && { limits: withdrawal.limits },
        reports: reportWaitMs === undefined ? undefined : { waitMs: reportWaitMs },
        notes,
      },
      params: z.toJSONSchema(type.params, { io: 'input', unrepresentable: 'any' }),
      needsApproval: destination.needsApproval || undefined,
      mail: destination.isMail,
      severalFiles: destination.takesSeveralFiles || undefined,
      sandbox: (sandbox && endpoint.startsWith(`${sandbox.url}/`)) || undefined,
    },
  ];
}

export function capabilityRoutes(services: Services): Route[] {
  const { client, documents, destinations, settings } = services;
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
        templates: await documents.templates(caller.subject),
        destinations: (
          await Promise.all(destinations.names.map((id) => describe(services, id, caller.subject)))
        ).flat(),
        keyWindowMs: await client.keyWindowMs(),
        limits: {
          commandBytes: MAX_INPUT_BYTES,
          uploadBytes: MAX_UPLOAD_BYTES,
          attachments: MAX_ATTACHMENTS,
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
  ];
}
