import { defaultPayloadConverter, type PayloadConverter } from '@temporalio/workflow';

/**
 * The SDK decodes a signal before any handler sees it, and one that is not JSON would fail every later task
 * of its workflow. Here it becomes a value that validation refuses.
 */
export const payloadConverter: PayloadConverter = {
  toPayload: (...value) => defaultPayloadConverter.toPayload(...value),
  fromPayload<Value>(...payload: Parameters<PayloadConverter['fromPayload']>): Value {
    try {
      return defaultPayloadConverter.fromPayload(...payload) as Value;
    } catch {
      return 'a payload that is not JSON' as Value;
    }
  },
};
