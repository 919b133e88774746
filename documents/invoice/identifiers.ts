// Firms' numbers as the networks take them. People write them with dots, spaces and their country's prefix.
import { fitsAbn, fitsLuhn, fitsMod11, fitsWeights } from './check-digits';
import type { Party } from './model';

type Identifier = Party['endpoint'];

interface Scheme {
  name: string;
  /** Its first group is the number. */
  pattern: RegExp;
  fits?(digits: string): boolean;
}

/** By their codes in ISO 6523. The check digits are those of PEPPOL-COMMON-R040 to R050. */
const SCHEMES: Record<string, Scheme> = {
  '0002': { name: 'a SIREN of 9 digits', pattern: /^(\d{9})$/ },
  '0007': { name: 'a Swedish organisation number of 10 digits', pattern: /^(\d{10})$/, fits: fitsLuhn },
  '0009': { name: 'a SIRET of 14 digits', pattern: /^(\d{14})$/ },
  '0088': {
    name: 'a GLN of 13 digits',
    pattern: /^(\d{13})$/,
    fits: (digits) => fitsWeights(digits, [3, 1], 10),
  },
  '0106': { name: 'a KVK number of 8 digits', pattern: /^(\d{8})$/ },
  '0151': { name: 'an Australian Business Number of 11 digits', pattern: /^(\d{11})$/, fits: fitsAbn },
  '0184': { name: 'a Danish CVR number of 8 digits', pattern: /^((?:DK)?\d{8})$/ },
  '0190': { name: 'an OIN of 20 digits', pattern: /^(\d{20})$/ },
  '0192': {
    name: 'a Norwegian organisation number of 9 digits',
    pattern: /^(?:NO)?(?!0{9})(\d{9})(?:MVA)?$/,
    fits: fitsMod11,
  },
  '0208': {
    name: 'a Belgian enterprise number of 10 digits',
    pattern: /^(?:BE)?(\d{10})$/,
    fits: (digits) => 97 - (Number(digits.slice(0, 8)) % 97) === Number(digits.slice(8)),
  },
  '9925': { name: 'a Belgian VAT number, which is BE and 10 digits', pattern: /^(BE\d{10})$/ },
};

/** Nothing unless the number is a right one of a scheme that is known here. */
export function readIdentifier(scheme: string | undefined, id = ''): string | undefined {
  const { pattern, fits } = SCHEMES[scheme ?? ''] ?? {};
  const number = pattern?.exec(id.replace(/[\s.-]/g, '').toUpperCase())?.[1];
  return number && (fits?.(number) ?? true) ? number : undefined;
}

export const normalizeIdentifier = (given: Identifier): Identifier =>
  given && { ...given, id: readIdentifier(given.scheme, given.id) ?? given.id };

export function identifierProblem({ scheme = '', id }: Identifier = {}): string | undefined {
  const known = SCHEMES[scheme];
  if (!known || readIdentifier(scheme, id)) return undefined;
  return `must be ${known.name} for the scheme ${scheme}${known.fits ? ', with the right check digits' : ''}; look for a slip`;
}
