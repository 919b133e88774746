// Workflows import this file.
import {
  defineSearchAttributeKey,
  type SearchAttributePair,
  type SearchAttributeUpdatePair,
} from '@temporalio/common';
import { SEARCH_ATTRIBUTES } from './names';
import type { Snapshot } from './snapshot';

const keyOf = <Name extends keyof typeof SEARCH_ATTRIBUTES>(name: Name) =>
  defineSearchAttributeKey(name, SEARCH_ATTRIBUTES[name]);

export const STATE = keyOf('Z29cState');
export const SUBJECT = keyOf('Z29cSubject');
export const KEY = keyOf('Z29cKey');
export const BATCH = keyOf('Z29cBatch');
const DESTINATIONS = keyOf('Z29cDestinations');

/** Every attribute, with null for those that the delivery has no value for. */
export function listAttributeUpdates({
  state,
  subject,
  key,
  batch,
  steps,
}: Snapshot): SearchAttributeUpdatePair[] {
  const destinations = [...new Set(steps.map(({ destination }) => destination))];
  return [
    { key: STATE, value: state },
    { key: SUBJECT, value: subject || null },
    { key: KEY, value: key || null },
    { key: BATCH, value: batch || null },
    { key: DESTINATIONS, value: destinations.length ? destinations : null },
  ];
}

export const listAttributes = (snapshot: Snapshot): SearchAttributePair[] =>
  listAttributeUpdates(snapshot).filter((pair): pair is SearchAttributePair => pair.value !== null);
