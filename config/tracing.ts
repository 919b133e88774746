// OpenTelemetry, turned on by its standard variables. While it is off, none of it is loaded.
import { isInClear } from './insecure';
import type { Tracing } from './open-telemetry';

/** OpenTelemetry's own state is the process's too. */
let tracing: Tracing | undefined;

export function startTracing(warn: (message: string) => void): Tracing | undefined {
  const { env } = process;
  const setting = (name: string): string | undefined =>
    env[`OTEL_EXPORTER_OTLP_TRACES_${name}`] || env[`OTEL_EXPORTER_OTLP_${name}`];
  if (
    !setting('ENDPOINT') ||
    env.OTEL_SDK_DISABLED?.toLowerCase() === 'true' ||
    env.OTEL_TRACES_EXPORTER === 'none'
  )
    return undefined;
  // Spans hold nothing of a document, but the headers are how a collector gets its credentials.
  if (setting('HEADERS') && isInClear(setting('ENDPOINT')) && setting('INSECURE')?.toLowerCase() !== 'true')
    warn(
      'traces are off, since their headers would cross the network in clear; use https:// or, if you trust the network, set OTEL_EXPORTER_OTLP_INSECURE=true',
    );
  else if ((setting('PROTOCOL') ?? 'http/protobuf') === 'http/protobuf')
    tracing ??= (require('./open-telemetry') as typeof import('./open-telemetry')).openTracing();
  else
    warn('traces are off, since they can be sent only as http/protobuf; change OTEL_EXPORTER_OTLP_PROTOCOL');
  return tracing;
}

export const inSpan: Tracing['inSpan'] = (name, options, work) =>
  tracing ? tracing.inSpan(name, options, work) : work();
