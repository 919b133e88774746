import {
  Client,
  type ClientInterceptors,
  Connection,
  type ConnectionOptions,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { isInClear } from '../config/insecure';
import { DEFAULT_TEMPORAL_PORT, TASK_QUEUE } from '../protocol/names';
import { InvalidInputError, messageOf } from '../protocol/problems';
import { createPayloadCodec, KEYS_VARIABLE, keylessCodec } from './codec';

export interface TemporalSettings {
  connection: Pick<ConnectionOptions, 'tls'> & {
    address: string;
    apiKey?: string;
    metadata?: Record<string, string>;
  };
  namespace: string;
  taskQueue: string;
  dataConverter: DataConverter;
}

/** From Temporal's standard variables and profile, `Z29C_TASK_QUEUE` and `Z29C_PAYLOAD_KEYS`. */
export function temporalSettings(env: NodeJS.ProcessEnv = process.env): TemporalSettings {
  const { connectionOptions, namespace } = loadClientConnectConfig({
    overrideEnvVars: env as Record<string, string>,
  });
  const { address, apiKey, tls, metadata } = connectionOptions;
  if (address && tls === undefined && isInClear(`http://${address}`)) {
    const message =
      "has no TLS, so documents' data would cross the network in clear; set TEMPORAL_TLS=true or, if you trust the network, TEMPORAL_TLS=false";
    throw new InvalidInputError('environment', [{ field: 'TEMPORAL_ADDRESS', message }]);
  }
  const keys = env[KEYS_VARIABLE];
  return {
    connection: {
      address: address || `127.0.0.1:${env.TEMPORAL_PORT || DEFAULT_TEMPORAL_PORT}`,
      apiKey,
      tls,
      metadata: metadata as Record<string, string> | undefined,
    },
    namespace: namespace || 'default',
    taskQueue: env.Z29C_TASK_QUEUE || TASK_QUEUE,
    dataConverter: { payloadCodecs: [keys ? createPayloadCodec(keys) : keylessCodec] },
  };
}

type Interceptor = NonNullable<ConnectionOptions['interceptors']>[number];
type Call = ReturnType<Interceptor>;

const GRPC_CANCELLED = 1;

function cancelledCall(details: string): Call {
  const start: Call['start'] = (metadata, listener) =>
    process.nextTick(() => {
      listener?.onReceiveMessage?.(null);
      listener?.onReceiveStatus?.({ code: GRPC_CANCELLED, details, metadata });
    });
  return { start, sendMessage() {}, halfClose() {} } as unknown as Call;
}

const retryUnanswered = makeGrpcRetryInterceptor(defaultGrpcRetryOptions());

/** The SDK retries from a timer. If the connection has been closed by then, gRPC's exception would end the process. */
const retryWhileOpen: Interceptor = (options, nextCall) => {
  let tries = 0;
  return retryUnanswered(options, (again) => {
    tries++;
    try {
      return nextCall(again);
    } catch (error) {
      if (tries === 1) throw error;
      return cancelledCall(messageOf(error));
    }
  });
};

/** Connects on first use, so a Temporal that is away is met by the call that can say what it means. */
export function connectTemporal(
  { connection, namespace, dataConverter }: TemporalSettings,
  interceptors?: ClientInterceptors,
): Client {
  // gRPC would otherwise wait up to two minutes before it tries a server that has come back.
  const channelArgs = { 'grpc.max_reconnect_backoff_ms': 2000 };
  return new Client({
    connection: Connection.lazy({
      ...connection,
      channelArgs,
      interceptors: [retryWhileOpen],
    }),
    namespace,
    dataConverter,
    interceptors,
  });
}
