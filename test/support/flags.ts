import { InvalidArgumentError } from 'commander';

export function wholeNumber(text) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number, such as 20000.');
  return Number(text);
}
