import { type Attributes, context, propagation, SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, NodeTracerProvider, type ReadableSpan } from '@opentelemetry/sdk-trace-node';
import type { ClientInterceptors } from '@temporalio/client';
import {
  OpenTelemetryActivityInboundInterceptor,
  OpenTelemetryWorkflowClientInterceptor,
} from '@temporalio/interceptors-opentelemetry';
import type { WorkerInterceptors } from '@temporalio/worker';

export interface SpanOptions {
  /** Names from the config, and IDs that are hashes. Nothing of a command's. */
  attributes: Attributes;
  /** Those of the request that the span answers. */
  headers?: Record<string, unknown>;
}

export interface Tracing {
  client: ClientInterceptors;
  worker: WorkerInterceptors;
  inSpan<Result>(
    name: string,
    options: SpanOptions,
    work: (note?: (more: Attributes) => void) => Promise<Result>,
  ): Promise<Result>;
  flush(): Promise<void>;
}

/** An error's words may quote a document or a recipient, so a span says only that it failed. */
class WordlessProcessor extends BatchSpanProcessor {
  override onEnd(span: ReadableSpan): void {
    span.status.message = undefined;
    super.onEnd(span);
  }
}

export function openTracing(): Tracing {
  const provider = new NodeTracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'z29c' }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    spanLimits: { eventCountLimit: 0 },
    spanProcessors: [new WordlessProcessor(new OTLPTraceExporter())],
  });
  provider.register();
  // Not the global one, which in a service's own process is the service's.
  const tracer = provider.getTracer('z29c');
  const calls = new OpenTelemetryWorkflowClientInterceptor({ tracer });
  return {
    // Not its reads, since every open page polls.
    client: {
      workflow: [
        {
          startWithDetails: (...call) => calls.startWithDetails(...call),
          signal: (...call) => calls.signal(...call),
          signalWithStart: (...call) => calls.signalWithStart(...call),
        },
      ],
    },
    worker: {
      activity: [
        (activity) => ({ inbound: new OpenTelemetryActivityInboundInterceptor(activity, { tracer }) }),
      ],
    },
    inSpan(name, { attributes, headers }, work) {
      // Not a caller's baggage, which would be written into Temporal unencrypted.
      const parent = propagation.deleteBaggage(propagation.extract(context.active(), headers ?? {}));
      const kind = headers ? SpanKind.SERVER : SpanKind.CLIENT;
      return tracer.startActiveSpan(name, { attributes, kind }, parent, async (span) => {
        try {
          return await work((more) => span.setAttributes(more));
        } catch (error) {
          span.setStatus({ code: SpanStatusCode.ERROR });
          throw error;
        } finally {
          span.end();
        }
      });
    },
    flush: () => provider.forceFlush().catch(() => {}),
  };
}
