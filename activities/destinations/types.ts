import type { DestinationType } from './adapter';

/** Loaded on first use, so that a process pays only for the libraries that its config needs. */
export const DESTINATION_TYPES: Record<string, () => DestinationType> = {
  http: () => require('./http/http').httpDestination,
};
