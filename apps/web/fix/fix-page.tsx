import { Send } from 'lucide-react';
import { type ReactNode, type SubmitEvent, useRef, useState } from 'react';
import { Link, useLocation } from 'wouter';
import type { Capabilities } from '../../../protocol/api';
import { splitRetryKey } from '../../../protocol/identity';
import { bareAddress } from '../../../protocol/recipients';
import { hasArrived } from '../../../protocol/states';
import { problemIn } from '../api/http';
import { useCapabilities } from '../api/queries';
import { useSession } from '../api/session';
import { CorrectionList, type Corrections, countCorrections, useCorrections } from '../delivery/corrections';
import { confirmFix, findAddresses, saveAddresses } from '../outbox/fixes';
import { useForms } from '../outbox/forms';
import { useEntries } from '../outbox/outbox';
import { deliveryPath, operationPath } from '../paths';
import { WithdrawnNotice } from '../send/original';
import { readAgain } from '../send/second-correction';
import { useAnnouncement } from '../shell/announcer';
import { Button } from '../ui/buttons';
import { DocumentLine } from '../ui/document-line';
import { InputField } from '../ui/field';
import { Loading, OutOfDate, useLastError } from '../ui/loaded';
import { Alert, Notice, NotSaved } from '../ui/notice';
import { Page } from '../ui/page';
import { formatTitle } from '../words/states';
import { type Family, useFamily } from './family';
import {
  findFault,
  findSubstitute,
  type Miss,
  nameFix,
  planFix,
  type Replacements,
  readSituation,
} from './plan';

interface FieldProps {
  miss: Miss;
  isAlone: boolean;
  value: string;
  error?: string;
  onChange(text: string): void;
}

function AddressField({ miss, isAlone, value, error, onChange }: FieldProps): ReactNode {
  const { address, cause, detail, isDead } = miss;
  return (
    <div className="stack miss">
      <div>
        <p className="strong">
          It did not reach <bdi>{address}</bdi>. {cause}.
        </p>
        {detail && <p className="hint words">{detail}</p>}
      </div>
      <InputField
        label={isAlone ? 'New address' : `New address for ${address}`}
        warning={!isDead && bareAddress(value) === address ? 'It goes to the same address again.' : undefined}
        error={error}
        inputMode="email"
        autoCapitalize="off"
        spellCheck={false}
        value={value}
        onChange={({ target }) => onChange(target.value)}
      />
    </div>
  );
}

function Corrected({ corrections, isRetry }: { corrections: Corrections; isRetry: boolean }): ReactNode {
  const title = isRetry ? 'Its batch has sent it again already' : 'It has been corrected already';
  useAnnouncement(title);
  return (
    <Notice tone="info" title={title}>
      <CorrectionList {...corrections} />
    </Notice>
  );
}

/** All that a fix goes by, so that Send can tell whether the page still showed the truth. */
function summarise(family: Family, capabilities: Capabilities): string {
  const { corrections, ...situation } = readSituation(family, capabilities);
  const states = family.own.status.steps.map(({ state }) => state);
  return JSON.stringify([family.key, states, corrections.length, situation]);
}

interface FormProps {
  family: Family;
  capabilities: Capabilities;
  saved?: Replacements;
  readLatest(): Promise<Family | undefined>;
}

function FixForm({ family, capabilities, saved = {}, readLatest }: FormProps): ReactNode {
  const [, navigate] = useLocation();
  const form = useRef<HTMLFormElement>(null);
  const isBusy = useRef(false);
  const [texts, setTexts] = useState(saved);
  const [isDue, setDue] = useState(false);
  const [trouble, setTrouble] = useState<'changed' | 'not-saved'>();
  const [isSending, setSending] = useState(false);
  /** How many corrections the person had before their eyes when they asked for another. */
  const [accepted, setAccepted] = useState(0);
  const { status, evidence } = family.own;
  const ref = { caller: useSession().id, workflowId: status.workflowId, key: family.key };

  const situation = readSituation(family, capabilities);
  const receipt = useEntries().find(({ key }) => key === family.key);
  const corrections = {
    waiting: useCorrections(status.workflowId).waiting,
    recorded: [
      ...situation.corrections.map(({ workflowId }) => workflowId),
      ...(receipt?.kind === 'receipt' ? [receipt.workflowId] : []),
    ],
  };
  const count = countCorrections(corrections);
  const canSend = count === situation.corrections.length && !situation.isReplaced && evidence?.artifact;
  const offered = canSend ? (count === accepted ? situation.misses : situation.newMisses) : [];
  const misses = offered.filter(
    ({ address }, index) => offered.findIndex((miss) => miss.address === address) === index,
  );
  const typed = Object.fromEntries(
    misses.map(({ address }) => [address, (texts[address] ?? address).trim()]),
  );
  const isEmpty = !Object.values(typed).some(Boolean);
  const findError = (address: string): string | undefined =>
    isEmpty ? 'Type the new address.' : findFault(address, typed, situation);
  const fix = evidence && planFix({ status, evidence }, situation, typed, capabilities);

  function change(address: string, text: string): void {
    const changed = { ...texts, [address]: text };
    setTexts(changed);
    // What cannot be kept matters only at Send, which says so.
    saveAddresses(ref, changed).catch(() => {});
  }

  async function send(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (isBusy.current || !fix) return;
    setDue(true);
    const faulty = misses.findIndex(({ address }) => findError(address));
    if (faulty >= 0) return form.current?.querySelectorAll('input')[faulty]?.focus();
    isBusy.current = true;
    setSending(true);
    setTrouble(undefined);
    try {
      const latest = (await readLatest()) ?? family;
      const isUnchanged = summarise(latest, capabilities) === summarise(family, capabilities);
      if (isUnchanged && (await confirmFix(ref, fix.request, capabilities.keyWindowMs)))
        return navigate(operationPath(ref.key), { replace: true });
      setTrouble('changed');
    } catch {
      setTrouble('not-saved');
    }
    isBusy.current = false;
    setSending(false);
  }

  const [substitute] = status.steps.flatMap((step) => findSubstitute(step, status.steps) ?? []);
  const isRetry = situation.corrections.some(({ key, batch }) => batch && splitRetryKey(key)[1] > 0);
  return (
    <>
      {trouble === 'changed' && (
        <Alert title="Nothing was sent from here">The delivery has changed since this page was opened.</Alert>
      )}
      {count > 0 && !isSending && <Corrected corrections={corrections} isRetry={isRetry} />}
      {misses.length > 0 && fix ? (
        <form ref={form} className="card stack" onSubmit={send}>
          <WithdrawnNotice status={status} />
          {misses.map((miss) => (
            <AddressField
              key={miss.address}
              miss={miss}
              isAlone={misses.length === 1}
              value={texts[miss.address] ?? miss.address}
              error={isDue ? findError(miss.address) : undefined}
              onChange={(text) => isSending || change(miss.address, text)}
            />
          ))}
          <p className="muted">
            The same mail goes to {misses.length > 1 ? 'these addresses' : 'this address'}. Nobody who has it
            gets it again.
            {misses.length > 1 && ' Empty a field to leave that address out.'}
            {fix.along.length > 0 && ` It had not gone to ${fix.along.join(', ')} either, and now does.`}
            {fix.left.length > 0 && ` It still does not go to ${fix.left.join(', ')}.`}
            {fix.fallbacks.length > 0 && ` If it fails again, it goes by ${fix.fallbacks.join(' or else ')}.`}
            {fix.stopped.length > 0 &&
              ` It then no longer goes by ${fix.stopped.join(' or ')} after a bounce.`}
            {fix.request.approval && ' It waits for approval again.'}
          </p>
          {trouble === 'not-saved' && <NotSaved />}
          <div className="row">
            <Button type="submit" kind="primary" aria-disabled={isSending}>
              <Send /> Send
            </Button>
          </div>
        </form>
      ) : count ? (
        canSend &&
        situation.misses.length > 0 && (
          <div className="row">
            <Button onClick={() => setAccepted(count)}>Send another correction</Button>
          </div>
        )
      ) : (
        <Notice tone="info" title="There is no address to fix">
          {status.state === 'erased'
            ? 'The delivery has been erased.'
            : substitute
              ? `It ${hasArrived(substitute.state) ? 'went' : 'is going, or may have gone,'} by ${substitute.id} instead. To mail it as well, send a copy.`
              : 'No recipient is known to be without this mail.'}
        </Notice>
      )}
    </>
  );
}

export function FixPage({ id }: { id: string }): ReactNode {
  const query = useFamily(id);
  const error = useLastError(query);
  const capabilities = useCapabilities();
  const forms = useForms();
  const caller = useSession().id;
  if (problemIn(error, 'not-found'))
    return (
      <Page narrow title="There is no such delivery">
        <Link href="/">See your deliveries</Link>
      </Page>
    );
  if (!query.data || !capabilities.data || !forms) return <Loading error={error ?? capabilities.error} />;
  const { status } = query.data.own;
  const subtitle = (
    <>
      <Link href={deliveryPath(id)}>
        <bdi>{formatTitle(status)}</bdi>
      </Link>{' '}
      <DocumentLine document={{ ...status.document, recipients: [] }} />
    </>
  );
  return (
    <Page narrow title={nameFix(readSituation(query.data, capabilities.data).misses)} subtitle={subtitle}>
      <OutOfDate error={error} />
      <FixForm
        family={query.data}
        capabilities={capabilities.data}
        saved={findAddresses(forms, { caller, workflowId: id })}
        readLatest={() => readAgain(query)}
      />
    </Page>
  );
}
