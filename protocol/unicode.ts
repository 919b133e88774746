/**
 * Normalising sorts each run of combining marks, in time that grows with the square of its length. No writing
 * needs more than 30 in a row. This is more than a label can hold, so it changes no subject's or key's identity.
 */
export const MAX_MARKS_IN_A_ROW = 512;

/** The two halfwidth sound marks are letters, which NFKC turns into marks. */
const MARK = '[\\p{M}\\uff9e\\uff9f]';
const TOO_MANY_MARKS = new RegExp(`(?<!${MARK})${MARK}{${MAX_MARKS_IN_A_ROW + 1}}`, 'u');

export const hasTooManyMarks = (text: string): boolean =>
  text.length > MAX_MARKS_IN_A_ROW && TOO_MANY_MARKS.test(text);

/** `String.normalize` for users' text. Text with too many marks is left as it is, and no command may hold it. */
export const normaliseText = (text: string, form: 'NFC' | 'NFKC' = 'NFC'): string =>
  hasTooManyMarks(text) ? text : text.normalize(form);
