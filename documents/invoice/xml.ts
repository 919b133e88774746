import XMLBuilder from 'fast-xml-builder';

/** An element's children in order, its attributes as `@name`, and its text as `#text`. A list repeats an element. */
export interface Tree {
  [name: string]: Tree | Tree[] | string | false | undefined;
}

const builder = new XMLBuilder({
  ignoreAttributes: false,
  attributeNamePrefix: '@',
  format: true,
  suppressBooleanAttributes: false,
});

/** The rules forbid empty elements, so one is left out unless it has text somewhere below it. */
function pruned(node: Tree[string]): unknown {
  if (!node || typeof node === 'string') return node || undefined;
  if (Array.isArray(node)) {
    const items = node.map(pruned).filter(Boolean);
    return items.length ? items : undefined;
  }
  if (node === EMPTY) return {};
  const entries = Object.entries(node)
    .map(([name, child]) => [name, pruned(child)] as const)
    .filter(([, child]) => child);
  return entries.some(([name]) => !name.startsWith('@')) ? Object.fromEntries(entries) : undefined;
}

/** For an element that a schema requires even with nothing in it. */
export const EMPTY: Tree = {};

export const schemed = ({ scheme, id }: { scheme?: string; id?: string } = {}): Tree => ({
  '@schemeID': scheme,
  '#text': id,
});

export const formatXml = (root: Tree): string =>
  `<?xml version="1.0" encoding="UTF-8"?>\n${builder.build(pruned(root))}`;
