// The check digits of payment references and of firms' numbers. Each function takes the whole number, with its check digits.

const fromTheRight = (digits: string): number[] => [...digits].map(Number).reverse();

/** The weights repeat, from the last digit to the first. */
const weigh = (digits: string, weights: number[]): number =>
  fromTheRight(digits).reduce((sum, digit, index) => sum + digit * (weights[index % weights.length] ?? 0), 0);

/** The last digit brings the weighted sum of the others up to a multiple of `modulus`. */
export const fitsWeights = (digits: string, weights: number[], modulus: number): boolean =>
  (weigh(digits.slice(0, -1), weights) + Number(digits.at(-1))) % modulus === 0;

export const fitsMod11 = (digits: string): boolean => fitsWeights(digits, [2, 3, 4, 5, 6, 7], 11);

export function fitsLuhn(digits: string): boolean {
  const terms = fromTheRight(digits).map((digit, index) => (index % 2 ? 2 * digit : digit));
  return weigh(terms.join(''), [1]) % 10 === 0;
}

/** ISO 7064, with the first four characters moved to the end as in an IBAN. */
export const fitsMod97 = (text: string): boolean =>
  BigInt(
    (text.slice(4) + text.slice(0, 4)).replace(/[A-Z]/g, (letter) => String(Number.parseInt(letter, 36))),
  ) %
    97n ===
  1n;

/** The recursive modulo 10 of Swiss payment slips. */
export const fitsSwissMod10 = (digits: string): boolean =>
  [...digits].reduce((carry, digit) => Number('0946827135'[(carry + Number(digit)) % 10]), 0) === 0;

/** Of a Dutch payment reference, whose check digit comes first. */
export function fitsDutchMod11(digits: string): boolean {
  const rest = 11 - (weigh(digits.slice(1), [2, 4, 8, 5, 10, 9, 7, 3, 6, 1]) % 11);
  return Number(digits[0]) === (rest > 9 ? 11 - rest : rest);
}

/** Of an Australian Business Number, whose first digit counts one less. */
export const fitsAbn = (digits: string): boolean =>
  (weigh(digits, [19, 17, 15, 13, 11, 9, 7, 5, 3, 1, 10]) - 10) % 89 === 0;
