// The entry point of the gateway's thread for large documents.

import { parentPort, workerData } from 'node:worker_threads';
import { Config } from '../../config/config';
import { openDocuments } from '../service/documents';
import type { ThreadCall, ThreadReply } from './large-documents';

const documents = openDocuments(new Config(workerData.content, workerData));
const answer = (reply: ThreadReply): void => parentPort?.postMessage(reply);

parentPort?.on('message', async ({ id, method, template, json = 'null', rest }: ThreadCall) => {
  try {
    answer({
      id,
      result: await Reflect.apply(documents[method], documents, [template, JSON.parse(json), ...rest]),
    });
  } catch (error) {
    answer({ id, error });
  }
});
