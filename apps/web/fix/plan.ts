// Whom a delivery missed, and the correction that reaches them and nobody else.
import type { Capabilities } from '../../../protocol/api';
import { findFallback, listChain, listFallbacks, listPredecessors } from '../../../protocol/fallbacks';
import {
  bareAddress,
  findMissed,
  listRecipients,
  type Missed,
  RECIPIENT_FIELDS,
} from '../../../protocol/recipients';
import { hadNoEffect, hasArrived } from '../../../protocol/states';
import type { Status, StepStatus } from '../../../protocol/status';
import { splitReason } from '../../../protocol/words/effects';
import { findCause, reportText } from '../../../protocol/words/reports';
import type { Evidence } from '../api/queries';
import type { DraftDelivery, SavedRequest } from '../outbox/records';
import { buildRequest, isAddress } from '../send/draft';
import { draftCopy, withHolds } from '../send/first-drafts';
import { readStepId } from '../send/steps';
import type { Family, Member } from './family';

type Params = Record<string, unknown>;
/** The new address for each missed one. An empty one is left out. */
export type Replacements = Record<string, string>;

export interface Miss extends Missed {
  stepId: string;
}

const REFUSED = 'The mail server refused it';
const UNEXPLAINED = reportText({ status: 'bounced' });

const readParams = (evidence: Evidence | undefined, stepId: string): Params =>
  evidence?.command.deliveries.find(({ id }) => id === stepId)?.params ?? {};

function findRefused({ id, reason = '', reasonCode }: StepStatus, params: Params): Miss[] {
  if (reasonCode !== 'refused' && reasonCode !== 'invalid-data') return [];
  const { detail = '' } = splitReason(reason);
  const [, cause = REFUSED, dead] = findCause(detail) ?? [];
  const addresses = [...new Set(listRecipients(params).map(bareAddress))];
  return addresses.map((address) => {
    // The refusal of a whole mail gives one reply, which says nothing of the other addresses.
    const isDead = Boolean(dead) && (addresses.length === 1 || detail.toLowerCase().includes(`<${address}>`));
    return { stepId: id, address, cause: dead && !isDead ? REFUSED : cause, detail, isDead };
  });
}

export function findMisses(step: StepStatus, params: Params): Miss[] {
  if (step.state === 'failed') return findRefused(step, params);
  return findMissed(step, params).map((missed) => ({
    ...missed,
    cause: !missed.at && missed.cause === UNEXPLAINED ? REFUSED : missed.cause,
    stepId: step.id,
  }));
}

/** A fallback on standby counts, since a correction of its chain stops it. */
const sentNothing = ({ state }: StepStatus): boolean => hadNoEffect(state) || state === 'standby';

const mayArrive = (step: StepStatus): boolean => !sentNothing(step) && step.state !== 'bounced';

/** The fallback that has gone in the step's place, may have, or is about to. */
export const findSubstitute = (step: StepStatus, steps: StepStatus[]): StepStatus | undefined =>
  listFallbacks(step, steps).find((each) => mayArrive(each) && !findFallback(each, steps)?.fallbackCause);

/** What the link to the page, and the page, are called. */
export const nameFix = (misses: Miss[]): string =>
  misses.length && !misses.some(({ isDead }) => isDead) ? 'Send it again' : 'Fix the address';

function listMails({ status, evidence }: Member, { destinations }: Capabilities): [StepStatus, Params][] {
  return status.steps
    .filter((step) => destinations.some(({ name, mail }) => mail && name === step.destination))
    .map((step) => [step, readParams(evidence, step.id)]);
}

const listMisses = (member: Member, capabilities: Capabilities): Miss[] =>
  listMails(member, capabilities).flatMap(([step, params]) => findMisses(step, params));

/** Those who have it, may have it, or are about to get it. */
const listReached = (member: Member, capabilities: Capabilities): string[] =>
  listMails(member, capabilities).flatMap(([step, params]) => {
    if (sentNothing(step)) return [];
    const missed = findMisses(step, params).map(({ address }) => address);
    return listRecipients(params)
      .map(bareAddress)
      .filter((address) => !missed.includes(address));
  });

export interface Situation {
  misses: Miss[];
  /** The later deliveries that have dealt with it, or are about to. */
  corrections: Status[];
  /** Those that bounced after every correction, which therefore cannot have been for them. */
  newMisses: Miss[];
  /** A correction has another document, so this one must not go again. */
  isReplaced: boolean;
  reached: string[];
  dead: Miss[];
  /** The IDs of the steps that another delivery has sent or may send. */
  taken: string[];
}

export function readSituation({ own, others }: Family, capabilities: Capabilities): Situation {
  const hasSameDocument = ({ artifact, copyOf }: Status): boolean =>
    artifact ? artifact.digest === own.status.artifact?.digest : copyOf !== undefined;
  // Nobody knows any more what an erased one sent, so it counts.
  const later = others
    .map(({ status }) => status)
    .filter(
      ({ corrects, recordedAt, state }) =>
        state === 'erased' || (corrects && state !== 'cancelled' && recordedAt > own.status.recordedAt),
    );
  // The same document has dealt with nobody if it failed too, or went only to an archive.
  const corrections = later.filter(
    (status) =>
      !hasSameDocument(status) ||
      listMails({ status }, capabilities).some(
        ([step]) => mayArrive(step) || findSubstitute(step, status.steps),
      ),
  );
  const alike = others.filter(({ status }) => hasSameDocument(status));
  const reached = [own, ...alike].flatMap((member) => listReached(member, capabilities));
  const { steps } = own.status;
  const substituted = steps.filter((step) => findSubstitute(step, steps)).map(({ id }) => id);
  const misses = listMisses(own, capabilities).filter(
    ({ address, stepId }) => !reached.includes(address) && !substituted.includes(stepId),
  );
  return {
    misses,
    corrections,
    newMisses: misses.filter(({ at = '' }) => corrections.every(({ recordedAt }) => recordedAt < at)),
    isReplaced: corrections.some((status) => !hasSameDocument(status)),
    reached,
    dead: [own, ...others]
      .flatMap((member) => listMisses(member, capabilities))
      .filter((miss) => miss.isDead),
    taken: alike.flatMap(({ status }) => status.steps.flatMap((step) => (sentNothing(step) ? [] : step.id))),
  };
}

/** Why the address cannot stand in for the missed one. */
export function findFault(
  missed: string,
  typed: Replacements,
  { reached, dead }: Situation,
): string | undefined {
  const text = typed[missed] ?? '';
  if (!text) return undefined;
  if (!isAddress(text)) return 'This is not one e-mail address, such as ana@example.com.';
  const address = bareAddress(text);
  if (reached.includes(address)) return 'This address has the mail already, or is about to get it.';
  const failure = dead.find((miss) => miss.address === address);
  if (failure)
    return address === missed
      ? 'This is the address that failed. Type another.'
      : `This address has failed too. ${failure.cause}.`;
  const [first] = Object.entries(typed).find(([, other]) => bareAddress(other) === address) ?? [];
  return first === missed ? undefined : 'This address is also in another field. Empty one of them.';
}

/** A mail needs a `to`. Where only blind copies are left, each goes alone, so that they stay hidden from each other. */
function readdress(step: DraftDelivery, replace: (mailbox: string) => string | undefined): DraftDelivery[] {
  const { params = {} } = step;
  const [to = [], cc = [], bcc = []] = RECIPIENT_FIELDS.map((field) => [
    ...new Set(listRecipients(params, [field]).flatMap((mailbox) => replace(mailbox) || [])),
  ]);
  if (to.length) return [{ ...step, params: { ...params, to, cc, bcc } }];
  if (cc.length) return [{ ...step, params: { ...params, to: cc, cc: [], bcc } }];
  return bcc.map((address, index) => ({
    ...step,
    id: index ? `${readStepId(step)}-bcc-${index}` : step.id,
    params: { ...params, to: [address], cc: [], bcc: [] },
  }));
}

export interface Fix {
  request: SavedRequest;
  /** The IDs of the other steps that did not go, by whether they go with it. */
  along: string[];
  left: string[];
  /** The IDs of the mails' fallbacks, by whether they stand by for it. The original's no longer do. */
  fallbacks: string[];
  stopped: string[];
}

export function planFix(
  { status, evidence }: Required<Member>,
  { misses, taken }: Situation,
  typed: Replacements,
  capabilities: Capabilities,
): Fix {
  const isMissedBy = (id: string, mailbox: string): boolean =>
    misses.some(({ stepId, address }) => stepId === id && address === bareAddress(mailbox));
  const mended = misses.flatMap(({ stepId, address }) => (typed[address] ? stepId : []));
  const { steps } = status;
  const hasMiss = ({ id }: StepStatus): boolean => misses.some(({ stepId }) => stepId === id);
  const isMended = ({ id }: StepStatus): boolean => mended.includes(id);
  // A chain is one way to arrive, so it goes again only if none of it has gone.
  const unsent = steps.filter(
    (step) =>
      (step.state === 'failed' || step.state === 'skipped') &&
      !step.fallbackFor &&
      listChain(step, steps).every((each) => sentNothing(each) && !taken.includes(each.id) && !hasMiss(each)),
  );
  /** As a fallback again, unless someone in `to` has the mail, or the fallback was cancelled. */
  function standsBy(step: StepStatus): boolean {
    const isUnused =
      sentNothing(step) && step.state !== 'cancelled' && !taken.includes(step.id) && !hasMiss(step);
    return (
      isUnused &&
      listPredecessors(step, steps).some(
        (earlier) =>
          goes(earlier) && (!mayArrive(earlier) || Boolean(findFallback(earlier, steps)?.fallbackCause)),
      )
    );
  }
  function goes(step: StepStatus): boolean {
    if (isMended(step)) return true;
    if (step.fallbackFor) return standsBy(step);
    if (!unsent.includes(step) || step.reasonCode === 'deadline') return false;
    const awaited = steps.filter(({ id }) => step.after?.includes(id)).map((each) => listChain(each, steps));
    return (
      step.state === 'failed' ||
      awaited.every((chain) => chain.some((each) => hasArrived(each.state) || goes(each)))
    );
  }
  const going = steps.filter(goes).map(({ id }) => id);
  const behind = [...new Set(steps.filter(isMended).flatMap((step) => listFallbacks(step, steps)))];

  const copy = draftCopy(evidence, (step) => going.includes(readStepId(step)));
  const mails = listMails({ status, evidence }, capabilities).map(([{ id }]) => id);
  const deliveries = copy.deliveries.flatMap((step) => {
    const id = readStepId(step);
    if (!mails.includes(id)) return step;
    return readdress(step, (mailbox) => {
      const replacement = typed[bareAddress(mailbox)];
      if (mended.includes(id)) return isMissedBy(id, mailbox) ? replacement : undefined;
      return replacement || mailbox;
    });
  });
  const draft = withHolds({ ...copy, deliveries, corrects: status.workflowId }, status, capabilities);
  const ids = unsent.map(({ id }) => id);
  return {
    request: buildRequest(draft, capabilities),
    along: ids.filter((id) => going.includes(id)),
    left: ids.filter((id) => !going.includes(id)),
    fallbacks: behind.flatMap(({ id }) => (going.includes(id) ? id : [])),
    stopped: behind.flatMap(({ id, state }) => (state === 'standby' && !going.includes(id) ? id : [])),
  };
}
