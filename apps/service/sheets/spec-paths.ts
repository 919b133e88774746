// What a place in a spec is for.

export type Path = (string | number)[];

export const identifies = (path: Path): boolean => path[0] === 'subject' || path[0] === 'key';

/** The way to a value inside the data of the document or of an attachment. An upload's `about` counts as its data. */
export function inData(path: Path): Path | undefined {
  if (path[0] === 'document' && path[1] === 'about') return path.slice(2);
  const at = path[0] === 'attachments' ? 2 : 1;
  return (at === 2 || path[0] === 'document') && path[at] === 'data' ? path.slice(at + 1) : undefined;
}

export const paramAt = (path: Path): string =>
  path[0] === 'deliveries' && path[2] === 'params' ? String(path[3]) : '';

export const isInside = (path: Path, outer: Path): boolean => outer.every((part, at) => part === path[at]);
