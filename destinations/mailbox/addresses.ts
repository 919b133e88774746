export const MAX_RECIPIENTS = 100;
export const MAX_LINE_CHARACTERS = 1000;

export const ADDRESS = /[^\s<>()[\]"',;:]{1,64}@[\p{L}\d](?:[\p{L}\d-]|\.(?=[\p{L}\d])){0,250}/gu;

export const findAddresses = (text = ''): string[] =>
  text.includes('@') ? (text.match(ADDRESS)?.slice(0, MAX_RECIPIENTS) ?? []) : [];
