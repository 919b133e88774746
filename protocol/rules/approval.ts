// An approval holds only for what it was given for: the documents' templates and defaults, and their destinations.
import type { z } from 'zod';
import { digestOfJson, shortHash } from '../identity';
import { excerpt } from '../reasons';
import type { OutdatedApproval } from '../snapshot';
import type * as stored from '../stored/approvals';

export type Basis = z.output<typeof stored.basis>;
type TemplateBasis = NonNullable<Basis['templates'][string]>;

export interface Approver {
  author: string;
  at: string;
}

/** An approval, as far as it bears on one delivery. */
export interface Grant extends Approver {
  /** Missing for a step's own approval, which names the document itself, and for any that 0.2.0 stored. */
  basis?: Basis;
  /** Documents that were made by then were there to be seen. */
  seenUntil?: string;
}

/** They go into Temporal's memo. */
const MAX_CHANGES = 8;
const MAX_PATH_CHARACTERS = 80;

const lookUp = <Value>(record: Record<string, Value>, name: string): Value | undefined =>
  Object.hasOwn(record, name) ? record[name] : undefined;

function digestsByPath(value: unknown, path: string[] = []): [string, string][] {
  if (typeof value !== 'object' || !value || Array.isArray(value))
    return [[path.join('.'), shortHash(digestOfJson(value))]];
  return Object.entries(value).flatMap(([name, inner]) => digestsByPath(inner, [...path, name]));
}

export const templateBasis = (digest: string, defaults: unknown): TemplateBasis => ({
  digest,
  defaults: Object.fromEntries(digestsByPath(defaults ?? {})),
});

/** Credentials are in neither part, so a new password needs no new approval. */
export const destinationBasis = ({
  endpoint,
  fingerprint,
}: {
  endpoint: string;
  fingerprint: string;
}): string => shortHash(endpoint, fingerprint);

function templateChanges(
  name: string,
  before: TemplateBasis | null | undefined,
  now: TemplateBasis,
): string[] {
  const paths = before ? new Set([before, now].flatMap(({ defaults }) => Object.keys(defaults))) : [];
  return [
    ...(before?.digest === now.digest ? [] : [`the template "${name}"`]),
    ...[...paths]
      .filter((path) => before?.defaults[path] !== now.defaults[path])
      .map((path) => `the default "${excerpt(path, MAX_PATH_CHARACTERS)}" of "${name}"`),
  ];
}

const destinationChange = (name: string): string => `the destination "${name}"`;

export function listChanges(...lists: string[][]): string[] {
  const all = [...new Set(lists.flat())];
  return all.length > MAX_CHANGES ? [...all.slice(0, MAX_CHANGES - 1), 'and more'] : all;
}

/** What `now` knows takes the place of what was noted. Something that only one of them knows is no change. */
export function updateBasis(noted: Basis, now: Basis): { basis: Basis; changes: string[] } {
  const basis = structuredClone(noted);
  const changes: string[] = [];
  for (const [name, before] of Object.entries(noted.templates)) {
    const template = lookUp(now.templates, name);
    if (template) basis.templates[name] = template;
    if (template && before) changes.push(...templateChanges(name, before, template));
  }
  for (const [name, before] of Object.entries(noted.destinations)) {
    const destination = lookUp(now.destinations, name);
    if (destination) basis.destinations[name] = destination;
    if (destination && before && destination !== before) changes.push(destinationChange(name));
  }
  return { basis, changes: listChanges(changes) };
}

/** What one step would send now. */
export interface Going {
  /** When its files were made, and of which templates. */
  madeAt?: string;
  templates: [name: string, TemplateBasis][];
  destination: string;
  /** Missing where the config lacks the destination. */
  destinationBasis?: string;
}

export const grantedDestination = ({ basis }: Grant, name: string): string | undefined =>
  (basis && lookUp(basis.destinations, name)) ?? undefined;

/** What differs from the approval. `destination` is the one that it was given for, if that is known. */
export function changesSince(
  { basis, seenUntil }: Grant,
  destination: string | undefined,
  going: Going,
): string[] {
  const wasSeen = Date.parse(going.madeAt ?? '') <= Date.parse(seenUntil ?? '');
  const changes =
    basis && !wasSeen
      ? going.templates.flatMap(([name, now]) => templateChanges(name, lookUp(basis.templates, name), now))
      : [];
  if (destination && going.destinationBasis && destination !== going.destinationBasis)
    changes.push(destinationChange(going.destination));
  return listChanges(changes);
}

/** The first approval that still holds; or else the last one, with what has changed since. */
export function judgeApprovals(approvals: (Approver & { changes: string[] })[]): {
  approval?: Approver;
  outdatedApproval?: OutdatedApproval;
} {
  const inOrder = approvals.toSorted((a, b) => a.at.localeCompare(b.at));
  const holding = inOrder.find(({ changes }) => !changes.length);
  return holding
    ? { approval: { author: holding.author, at: holding.at } }
    : { outdatedApproval: inOrder.at(-1) };
}
