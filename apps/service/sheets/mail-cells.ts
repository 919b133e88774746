// Cells that go into a mail's addresses or its HTML.
import { decodeHTML } from 'entities';
import { isMailbox } from '../../../destinations/mail/params';

/** A separator inside a quoted name is part of the name. */
const ADDRESS_LISTS = [/(?:"[^"]*"|[^;\n])+/g, /(?:"[^"]*"|[^,])+/g];

/** The addresses of a cell that may list several. What is not an address is left for the destination to refuse. */
export const splitAddresses = (cell: string): string[] =>
  ADDRESS_LISTS.reduce(
    (texts, item) =>
      texts.flatMap((text) =>
        isMailbox(text) || !text.includes('@') ? text : (text.match(item) ?? []).map((one) => one.trim()),
      ),
    [cell],
  ).filter(Boolean);

/** A tag that is still open at the end of the text, and the quote of its open attribute. */
const OPEN_TAG = /<[a-z](?:[^"'>]|"[^"]*"|'[^']*')*(?:(")[^"]*|(')[^']*)?$/i;

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/**
 * How to write a cell that follows `before` in HTML. A cell that HTML reads as typed, such as O'Brien or
 * R&D, stays as it is: another spelling would make a batch that was already sent conflict with itself.
 */
export function htmlEscaper(before: string): (cell: string) => string {
  const [tag, double, single] = OPEN_TAG.exec(before) ?? [];
  const quote = double ?? single;
  const isBare = tag !== undefined && !quote;
  const breaksOut = isBare ? /[\s"'<>]/ : new RegExp(quote ?? '<');
  const escaped = isBare ? /[\s&"'<>]/g : /[&"'<>]/g;
  return (cell) =>
    breaksOut.test(cell) || decodeHTML(cell) !== cell
      ? cell.replace(escaped, (character) => ENTITIES[character] ?? `&#${character.charCodeAt(0)};`)
      : cell;
}

/** More likely meant as markup than as text. */
export const looksLikeHtml = (cell: string): boolean => /<(br ?\/?|\/[a-z]+\d?)>/i.test(cell);
