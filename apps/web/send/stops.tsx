import { queryOptions, useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useRef } from 'react';
import { Link } from 'wouter';
import type { Capabilities } from '../../../protocol/api';
import { withDefaults } from '../../../protocol/defaults';
import { SECOND } from '../../../protocol/duration';
import { filesOf, inFile } from '../../../protocol/files';
import type { Problem } from '../../../protocol/problems';
import { bareAddress, listRecipients, RECIPIENT_FIELDS } from '../../../protocol/recipients';
import {
  findStops,
  listKindsToCheck,
  type Outgoing,
  STOP_KINDS,
  type StopKind,
  type StopsAnswer,
  stopsAnswerSchema,
} from '../../../protocol/stops';
import { fetchJson } from '../api/http';
import { queryClient } from '../api/queries';
import { currentCaller } from '../api/session';
import type { SavedRequest } from '../outbox/records';
import { deliveryPath } from '../paths';
import { type Allowance, StopNotice } from '../ui/stops';
import { useSettled } from '../ui/use-settled';
import { computeFacts, templateNamed } from './draft';
import { ProblemLinks } from './problems';

/** Longer than the gateway waits for its index. After this Submit goes on, since the outbox must work with no network. */
const CHECK_WAIT_MS = 8 * SECOND;
const UNCHECKED = 'Earlier uses of this number, and earlier bounces, cannot be looked up just now';

/** `workflowId` is that of an earlier delivery. */
type Finding = Problem & { kind: StopKind; workflowId?: string };

export interface FormStop {
  kind: StopKind;
  findings: Finding[];
}

/** They are found here, so that a form which is submitted with no network is stopped too. */
const findOwnStops = (request: SavedRequest, capabilities: Capabilities): Finding[] =>
  filesOf(request).flatMap(({ template, data }, position) => {
    const { schema, defaults } = templateNamed(template, capabilities) ?? {};
    const stops = schema ? findStops(schema, withDefaults(data, defaults)) : [];
    return stops.flatMap((stop) => inFile(position, [stop]).map((placed) => ({ ...stop, ...placed })));
  });

/** Nothing for a copy or a correction, which is meant to repeat. */
function describeOutgoing(request: SavedRequest, capabilities: Capabilities): Outgoing | undefined {
  const { document, deliveries, corrects } = request;
  if (corrects || document.from || !deliveries.length) return undefined;
  const { title, number } = computeFacts(document, capabilities) ?? {};
  const outgoing = {
    title,
    number,
    destinations: deliveries.map(({ destination }) => destination),
    addresses: deliveries.flatMap(({ params }) => listRecipients(params ?? {})),
  };
  return listKindsToCheck(outgoing).length ? outgoing : undefined;
}

function findField(
  { document, deliveries }: SavedRequest,
  { address }: StopsAnswer['stops'][number],
): string {
  const fields = deliveries.flatMap(({ params }, index) =>
    RECIPIENT_FIELDS.filter((name) =>
      listRecipients(params ?? {}, [name]).some((each) => bareAddress(each) === address),
    ).map((name) => `deliveries[${index}].params.${name}`),
  );
  return fields[0] ?? `document.${document.about ? 'about' : 'data'}.number`;
}

const historyQuery = (text: string) =>
  queryOptions({
    queryKey: ['stops', text],
    queryFn: () =>
      fetchJson(stopsAnswerSchema, 'stops', {
        method: 'POST',
        caller: currentCaller(),
        body: JSON.parse(text),
        timeoutMs: CHECK_WAIT_MS,
      }),
    gcTime: 5 * SECOND,
  });

interface FoundStops {
  stops: FormStop[];
  warning?: string;
  /** Asks again, since someone else may have sent the number meanwhile. Left out where there is nothing to ask. */
  findNow?(): Promise<FormStop[]>;
}

/** `isSubmitted`: the request may be recorded by now, and would find itself. */
export function useFormStops(
  request: SavedRequest,
  capabilities: Capabilities,
  isSubmitted: boolean,
): FoundStops {
  const outgoing = describeOutgoing(request, capabilities);
  const text = outgoing ? JSON.stringify(outgoing) : '';
  const isSettled = useSettled(text, false) === text;
  const { data, isError } = useQuery({
    ...historyQuery(text),
    enabled: Boolean(text) && isSettled && !isSubmitted,
  });
  const own = findOwnStops(request, capabilities);

  function group(answer: StopsAnswer | undefined): FormStop[] {
    const earlier = (text && answer?.stops) || [];
    const all = [...earlier.map((stop) => ({ ...stop, field: findField(request, stop) })), ...own];
    return STOP_KINDS.map((kind) => ({ kind, findings: all.filter((each) => each.kind === kind) })).filter(
      ({ findings }) => findings.length,
    );
  }
  async function findNow(): Promise<FormStop[]> {
    const query = historyQuery(text);
    return group(await queryClient.fetchQuery(query).catch(() => queryClient.getQueryData(query.queryKey)));
  }
  if (!text) return { stops: group(undefined) };
  return { stops: group(data), warning: isError ? UNCHECKED : data?.warning, findNow };
}

/** Takes focus whenever `turn` changes, which is at each Submit that they stop. */
export function FormStops({
  stops,
  warning,
  allowance,
  turn,
}: {
  stops: FormStop[];
  warning?: string;
  allowance: Allowance;
  turn: number;
}): ReactNode {
  const section = useRef<HTMLElement>(null);
  const focused = useRef(0);
  // What Submit has only just found may be drawn a moment after its turn.
  useEffect(() => {
    if (turn === focused.current || !section.current) return;
    focused.current = turn;
    section.current.focus();
  });
  const note = warning && <p className="hint">{warning}.</p>;
  if (!stops.length) return note;
  return (
    <section ref={section} className="stack" tabIndex={-1} aria-label="Likely slips">
      {stops.map((stop) => (
        <StopNotice key={stop.kind} found={stop} allowance={allowance}>
          <ProblemLinks problems={stop.findings} describe={({ message }) => `${message}.`} />
          {[...new Set(stop.findings.flatMap(({ workflowId }) => workflowId ?? []))].map((workflowId) => (
            <p key={workflowId}>
              <Link href={deliveryPath(workflowId)}>See the earlier delivery</Link>
            </p>
          ))}
        </StopNotice>
      ))}
      {note}
      {!stops.every(allowance.isAllowed) && (
        <p className={turn ? 'error' : 'hint'}>
          Nothing is sent until you correct this, or tick that you mean it.
        </p>
      )}
    </section>
  );
}
