import type { Submission } from '../../../client/submit';
import { createPreflight } from '../../../delivery/preflight';
import {
  checkAnswerSchema,
  requestSchema,
  type SubmitAnswer,
  submitAnswerSchema,
  uploadAnswerSchema,
} from '../../../protocol/api';
import { commandSchema, parseCommand } from '../../../protocol/command';
import { checkUpload } from '../../../protocol/upload';
import { storeSettings } from '../../../store/open-store';
import { UploadQuota } from '../../../store/upload-quota';
import { idempotencyKey } from '../idempotency-key';
import { HttpProblem, keyConflict } from '../problems';
import { bodyBytes, bodyWith, type Route } from '../route';
import type { Services } from '../services';

const REMADE_FILE =
  'If you only made the same file again, a new key would send it twice: give such files a "document.version" from the start.';

const hintAtVersion = ({ document }: Submission): string =>
  'upload' in document && document.version === undefined ? REMADE_FILE : '';

export function submitRoutes(services: Services): Route[] {
  const { config, settings, client, store, finder, documents, metrics } = services;
  const preflight = createPreflight(config, { store, documents, runs: client });
  const uploads = new UploadQuota(store, config.read(['store'], storeSettings).uploadQuotaMb);
  return [
    {
      id: 'submitDelivery',
      method: 'POST',
      path: '/v1/deliveries',
      summary: 'Record an intent. Repeating it under its key is always safe.',
      role: 'sender',
      keyed: true,
      body: requestSchema,
      answers: {
        201: ['Temporal has committed the intent.', submitAnswerSchema],
        200: ['The same intent was recorded before, and nothing changed.', submitAnswerSchema],
      },
      problems: ['key-conflict', 'key-expired', 'recording-unknown'],
      async handle({ request, reply, caller: { subject, name, identity } }): Promise<SubmitAnswer> {
        const key = idempotencyKey(request);
        const command = bodyWith(request, { subject, key }) as Submission;
        const result = await client.submit(command, {
          check: preflight,
          origin: { sender: name, senderIdentity: identity },
        });
        metrics.recordSubmission(subject, result);
        if (result.status === 'key-conflict')
          throw keyConflict({ key, expectedDigest: result.expectedDigest }, hintAtVersion(command));
        if (result.status === 'key-expired') {
          const detail =
            'Nothing was sent now, but this may repeat a request that is no longer on record. Check whether it arrived before you make a new one.';
          throw new HttpProblem(result.status, detail, { key, expiredAt: result.expiredAt });
        }
        const { workflowId, status } = result;
        request.log = request.log.child({ workflowId, result: status });
        // So that the original warns of it before anyone can make a second.
        if (status === 'accepted' && (command.corrects || command.document.from))
          await finder.announce(workflowId);
        reply.code(status === 'accepted' ? 201 : 200).header('location', `/v1/deliveries/${workflowId}`);
        const origin = settings.publicUrl ?? `http://${request.host}`;
        return { ...result, url: `${origin}/deliveries/${workflowId}` };
      },
    },
    {
      id: 'checkCommand',
      method: 'POST',
      path: '/v1/checks',
      summary: 'Check a whole command, for a service that starts the workflow itself. It records nothing.',
      role: 'sender',
      body: commandSchema,
      answers: { 200: ['A worker would take it, unless it is `known`.', checkAnswerSchema] },
      problems: ['unavailable'],
      async handle({ request, caller }) {
        const command = parseCommand(request.body);
        if (command.subject !== caller.subject)
          throw new HttpProblem('forbidden', "The token is not of the command's subject.");
        return { status: 'checked', known: await preflight(command) };
      },
    },
    {
      id: 'uploadDocument',
      method: 'PUT',
      path: '/v1/uploads',
      summary:
        'Store a file for the `upload` of a document or an attachment. It belongs to the subject, and expires if unused.',
      role: 'sender',
      body: 'file',
      answers: { 200: ['The file is stored.', uploadAnswerSchema] },
      async handle({ request, caller }): Promise<{ upload: string }> {
        const content = bodyBytes(request);
        checkUpload(content, request.headers['content-type']);
        const upload = await uploads.write(caller.subject, content, Date.now());
        if (upload) return { upload };
        const message = uploads.refusal;
        throw new HttpProblem('too-large', `The file ${message}.`, {
          problems: [{ field: 'document', message }],
        });
      },
    },
  ];
}
