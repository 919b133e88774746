import type { Config } from '../../config/config';
import { createDocuments } from '../../documents/create-documents';
import type { Documents } from '../../documents/documents';
import { documentSettings } from '../../documents/settings';

export const openDocuments = (config: Config): Documents => createDocuments(documentSettings(config));
