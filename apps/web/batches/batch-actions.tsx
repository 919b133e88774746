// A batch's actions. They pass the outbox by: a pause or a resumption that arrived an hour late would do harm.

import { type UseQueryResult, useMutation } from '@tanstack/react-query';
import { type ReactNode, useEffect, useState } from 'react';
import { Link } from 'wouter';
import { MAX_NOTE_CHARACTERS, verdictSchema } from '../../../protocol/action';
import type { Session } from '../../../protocol/api';
import { type BatchActionName, type BatchStatus, rolesFor } from '../../../protocol/batch';
import { addedSchema, type Check, checkSchema } from '../../../protocol/batch-api';
import { iso } from '../../../protocol/clock';
import { isSamePerson } from '../../../protocol/rules/same-person';
import { changesText } from '../../../protocol/words/approvals';
import { BATCH_ACTION_WORDS } from '../../../protocol/words/batches';
import { now } from '../api/clock';
import { fetchJson } from '../api/http';
import { queryClient, useJson } from '../api/queries';
import { currentCaller, useSession } from '../api/session';
import { randomId } from '../outbox/records';
import { mendPath } from '../paths';
import { announce } from '../shell/announcer';
import { NotedButton } from '../ui/buttons';
import { FormDialog } from '../ui/dialog';
import { TextField } from '../ui/field';
import { Loaded } from '../ui/loaded';
import { Alert } from '../ui/notice';
import { blankTime, TimeField, toInstant } from '../ui/time-field';
import { counted } from '../words/format';
import { apiPath, batchQuery, failureText, isRefusal, type Target } from './api';
import { Warnings } from './findings';
import { Resends } from './resends';
import { PlanTally } from './tally';

type Choice = BatchActionName | 'retry';

const WORDS: Record<Choice, { label: string; summary: string }> = {
  ...BATCH_ACTION_WORDS,
  retry: {
    label: 'Send the failed again',
    summary: 'Sends only what provably did not arrive, to the addresses on record.',
  },
};

class NotApplied extends Error {}

/** Throws unless it was applied. */
async function send(target: Target, key: string, body: { action: Choice; digest?: string }): Promise<void> {
  const call = { method: 'POST', caller: currentCaller(), key } as const;
  if (body.action === 'retry')
    return void (await fetchJson(addedSchema, apiPath(target, '/retry'), {
      ...call,
      body: { digest: body.digest },
    }));
  const { status, reason } = await fetchJson(verdictSchema, apiPath({ name: target.name }, '/actions'), {
    ...call,
    body: { ...body, run: target.run },
  });
  if (status === 'pending') throw new Error(reason);
  if (status !== 'applied' && status !== 'already-applied') throw new NotApplied(reason);
}

interface BatchAction {
  act(body: { action: Choice } & Record<string, unknown>): void;
  isPending: boolean;
  failure: ReactNode;
  reset(): void;
}

/** The same request keeps its key until it is applied, so pressing again after a lost reply does it once. */
function useBatchAction(target: Target, onDone?: () => void): BatchAction {
  const [keys] = useState(() => new Map<string, string>());
  const { mutate, isPending, error, reset } = useMutation({
    async mutationFn(body: { action: Choice }): Promise<void> {
      // A second pause does no harm, and one that is taken for an earlier one would.
      const key = (body.action !== 'pause' && keys.get(JSON.stringify(body))) || randomId();
      // Only the last: after another action, an old key would be answered without being applied again.
      keys.clear();
      keys.set(JSON.stringify(body), key);
      await send(target, key, body).finally(() =>
        queryClient.invalidateQueries({ queryKey: batchQuery(target).queryKey }),
      );
      keys.clear();
      announce(`Applied: ${WORDS[body.action].label}.`);
    },
    onSuccess: onDone,
  });
  const isFinal = error instanceof NotApplied || isRefusal(error);
  const failure = error !== null && (
    <Alert title={isFinal ? 'Not applied' : 'It may have been applied'}>
      {error instanceof NotApplied ? error.message : failureText(error)}{' '}
      {!isFinal && 'The history of the batch shows it if so. Trying again is safe.'}
    </Alert>
  );
  return { act: (body) => isPending || mutate(body), isPending, failure, reset };
}

function RetryPlan({ query }: { query: UseQueryResult<Check> }): ReactNode {
  return (
    <Loaded query={query}>
      {({ again, plan, warnings }) => (
        <>
          {plan && Boolean(again?.count) && (
            <PlanTally plan={{ ...plan, expected: { retry: again?.count ?? 0 } }} />
          )}
          {again?.count ? <Resends again={again} /> : <p>Nothing is left that can be sent again.</p>}
          <Warnings warnings={warnings} title="These are left out" />
        </>
      )}
    </Loaded>
  );
}

/** `seen`: the batch as it was when the dialog opened. An approval names that. */
function BatchDialog({
  action,
  seen,
  onClose,
}: {
  action: Choice;
  seen: BatchStatus;
  onClose(): void;
}): ReactNode {
  const [seenAt] = useState(() => iso(now()));
  const [reason, setReason] = useState('');
  const [time, setTime] = useState(blankTime);
  const [isDue, setDue] = useState(false);
  const { act, isPending, failure } = useBatchAction(seen, onClose);
  const { label, summary } = WORDS[action];
  const retry = useJson(checkSchema, apiPath(seen, '/retry'), {
    enabled: action === 'retry',
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 0,
  });

  function submit(): void {
    setDue(true);
    const notBefore = action === 'schedule' ? toInstant(time) : undefined;
    if ((action === 'schedule' && !notBefore) || (action === 'retry' && !retry.data?.total)) return;
    act({
      action,
      notBefore,
      reason: reason.trim() || undefined,
      ...(action === 'approve' && {
        digest: seen.digest,
        seenAt: seen.awaitingApproval ? seenAt : undefined,
      }),
      ...(action === 'retry' && { digest: retry.data?.digest }),
    });
  }
  return (
    <FormDialog
      title={label}
      submit={label}
      danger={action === 'cancel'}
      isDisabled={isPending}
      onSubmit={submit}
      onClose={onClose}
    >
      <p className="muted">
        <bdi className="strong">{seen.name}</bdi>
        {(seen.runs ?? 0) > 1 && `, run ${seen.run}`}
        <br />
        {summary}
      </p>
      {action === 'approve' && seen.outdatedApproval && (
        <p className="strong">{changesText(seen.outdatedApproval)}</p>
      )}
      {action === 'approve' && seen.counts.unreleased > 0 && <PlanTally plan={seen} />}
      {action === 'approve' && seen.awaitingApproval && (
        <p>
          It also approves {counted(seen.awaitingApproval, 'delivery', 'deliveries')} that the list shows as
          “Needs approval”, except any that you sent.
        </p>
      )}
      {action === 'schedule' && <TimeField value={time} isDue={isDue} onChange={setTime} />}
      {action === 'retry' ? (
        <RetryPlan query={retry} />
      ) : (
        <TextField
          label="Reason"
          rows={2}
          maxLength={MAX_NOTE_CHARACTERS}
          value={reason}
          onChange={setReason}
        />
      )}
      {failure}
    </FormDialog>
  );
}

const hasFallenShort = ({ counts }: BatchStatus): boolean => counts.unsuccessful + counts.failedBefore > 0;

function choicesFor(batch: BatchStatus, canRetry: boolean): Choice[] {
  const { state, paused, counts } = batch;
  const isOpen = !['ended', 'cancelled'].includes(state);
  const offered: [Choice, unknown][] = [
    ['approve', state === 'needs-approval'],
    [paused || state === 'interrupted' ? 'resume' : 'pause', isOpen],
    ['schedule', isOpen],
    // A blocked delivery goes on by itself, long after the batch has ended.
    ['cancel', isOpen || (state === 'ended' && counts.waitingForPerson)],
    ['retry', canRetry && hasFallenShort(batch)],
  ];
  return offered.flatMap(([choice, isOffered]) => (isOffered ? choice : []));
}

function obstacleTo(
  action: Choice,
  { addedBy }: BatchStatus,
  { name, identity, roles }: Session,
): string | undefined {
  if (action === 'approve' && addedBy?.some((each) => isSamePerson(each, { name, identity })))
    return 'You added these rows, so another person must approve them.';
  const needed = action === 'retry' ? (['sender'] as const) : rolesFor(action);
  return needed.some((role) => roles.includes(role))
    ? undefined
    : `This needs a token with the role ${needed.join(' or ')}.`;
}

export function BatchActions({ batch, canRetry }: { batch: BatchStatus; canRetry: boolean }): ReactNode {
  const session = useSession();
  const [asking, setAsking] = useState<{ action: Choice; seen: BatchStatus }>();
  const { act, isPending, failure, reset } = useBatchAction(batch);
  // The batch now shows what became of a pause whose reply was lost.
  // biome-ignore lint/correctness/useExhaustiveDependencies: only a change of the pause does that
  useEffect(reset, [batch.paused]);
  function press(action: Choice, clicks: number): void {
    // The first of a double click may have turned Pause into Resume by the time of the second.
    if (clicks > 1) return;
    if (action === 'pause') act({ action });
    else setAsking({ action, seen: batch });
  }
  return (
    <>
      <div className="actions inline">
        {hasFallenShort(batch) && session.roles.includes('sender') && (
          <div className="action">
            <Link className="button primary" href={mendPath(batch.name)}>
              Upload the corrected file
            </Link>
          </div>
        )}
        {choicesFor(batch, canRetry).map((action) => {
          const obstacle = obstacleTo(action, batch, session);
          return (
            <div key={action === 'resume' ? 'pause' : action} className="action">
              <NotedButton
                kind={action === 'approve' ? 'primary' : action === 'cancel' ? 'risky' : undefined}
                note={obstacle}
                aria-disabled={Boolean(obstacle) || isPending}
                onClick={({ detail }) => obstacle || press(action, detail)}
              >
                {WORDS[action].label}
              </NotedButton>
            </div>
          );
        })}
      </div>
      {failure}
      {asking && <BatchDialog {...asking} onClose={() => setAsking(undefined)} />}
    </>
  );
}
