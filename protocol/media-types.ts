// The types of file that can be sent. Programs and web pages are left out, since relays refuse them.

export const PDF = 'application/pdf';
export const XML = 'application/xml';

const OFFICE = 'application/vnd.openxmlformats-officedocument';
const OPEN_DOCUMENT = 'application/vnd.oasis.opendocument';

/** By extension. A type's first is the one that a name gets when it has none of them. */
const MEDIA_TYPES = new Map(
  Object.entries({
    pdf: PDF,
    xml: XML,
    csv: 'text/csv',
    tsv: 'text/tab-separated-values',
    txt: 'text/plain',
    json: 'application/json',
    edi: 'application/edifact',
    ics: 'text/calendar',
    xlsx: `${OFFICE}.spreadsheetml.sheet`,
    docx: `${OFFICE}.wordprocessingml.document`,
    pptx: `${OFFICE}.presentationml.presentation`,
    xls: 'application/vnd.ms-excel',
    doc: 'application/msword',
    ods: `${OPEN_DOCUMENT}.spreadsheet`,
    odt: `${OPEN_DOCUMENT}.text`,
    rtf: 'application/rtf',
    png: 'image/png',
    jpg: 'image/jpeg',
    jpeg: 'image/jpeg',
    gif: 'image/gif',
    webp: 'image/webp',
    heic: 'image/heic',
    tif: 'image/tiff',
    tiff: 'image/tiff',
    svg: 'image/svg+xml',
    zip: 'application/zip',
  }),
);

export const EXTENSIONS = [...MEDIA_TYPES.keys()];

/** In lower case. Nothing if the name ends in none that is known. */
export function extensionOf(filename = ''): string | undefined {
  const extension = /\.(\w{1,4})$/.exec(filename.trim())?.[1]?.toLowerCase() ?? '';
  return MEDIA_TYPES.has(extension) ? extension : undefined;
}

export const mediaTypeOfName = (filename?: string): string | undefined =>
  MEDIA_TYPES.get(extensionOf(filename) ?? '');

export const usualExtension = (mediaType: string): string =>
  EXTENSIONS.find((extension) => MEDIA_TYPES.get(extension) === mediaType) ?? 'bin';

/** Records and requests leave the type of a PDF out. */
export const mediaTypeOf = ({ mediaType }: { mediaType?: string }): string => mediaType ?? PDF;
