import { z } from 'zod';
import { serves } from '../../../config/subjects';
import { destinationType } from '../../../destinations/destinations';
import { MAX_NOTE_CHARACTERS } from '../../../protocol/action';
import { type Capabilities, capabilitiesSchema, type DestinationInfo } from '../../../protocol/api';
import { MAX_DELIVERIES } from '../../../protocol/command';
import { MAX_ATTACHMENTS, UPLOAD_TEMPLATE } from '../../../protocol/files';
import { MAX_INPUT_BYTES } from '../../../protocol/json';
import { MAX_LABEL_CHARACTERS } from '../../../protocol/names';
import { MAX_UPLOAD_BYTES } from '../../../protocol/upload';
import type { Exchange, Route } from '../route';

/** What a destination promises and takes. Its address and credentials stay in the config. */
async function describe(
  { config, destinations, sandbox, caller }: Exchange,
  id: string,
): Promise<DestinationInfo | undefined> {
  const [destination, type] = [await destinations.get(id), destinationType(config, id)];
  if (!destination || !type || !serves(destination, caller.subject)) return undefined;
  const { contract, withdrawal, notes, endpoint } = destination;
  const { version, dedupeWindowMs, lookup, reportWaitMs } = contract;
  return {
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
  };
}

export const capabilitiesRoute: Route = {
  id: 'getCapabilities',
  method: 'GET',
  path: '/v1/capabilities',
  summary: 'List the templates, the destinations with their contracts, the key window and the limits.',
  answers: { 200: ['What a command may use.', capabilitiesSchema] },
  problems: ['unavailable'],
  async handle(exchange): Promise<Capabilities> {
    const { caller, client, documents, destinations, finder } = exchange;
    const { temporalUi, requestsPerMinute } = exchange.settings;
    const described = await Promise.all(destinations.names.map((id) => describe(exchange, id)));
    const templates = await documents.templates(caller.subject, true);
    return {
      templates: templates.filter(({ name }) => name !== UPLOAD_TEMPLATE),
      uploadMessages: templates.find(({ name }) => name === UPLOAD_TEMPLATE)?.messages,
      destinations: described.filter((each) => each !== undefined),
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
      search: finder.index !== undefined,
      temporalWorkflowsUrl:
        temporalUi && `${temporalUi}/namespaces/${encodeURIComponent(client.temporal.namespace)}/workflows/`,
    };
  },
};
