import type { Config } from '../../../config/config';
import { createDocuments } from '../../../documents/create-documents';
import { documentSettings } from '../../../documents/settings';
import type { Host } from '../../../store/basis';
import type { Finder } from '../finder';

/** What this process's previews are made of, and so what its approvals are given for. */
export const hostOf = (config: Config, { sources }: Finder): Host => ({
  documents: { templates: (subject) => createDocuments(documentSettings(config)).templates(subject) },
  destinations: { names: [...config.destinationTypes.keys()], get: (name) => sources.destinations.get(name) },
});
