// Text that is pasted from a terminal or an old export brings control characters along. No font prints them, XML
// forbids them, and the person who pasted them cannot see them, so they are left out of what is sent.

const LINE_BREAKS = /[\v\f\x85]/g;
const UNPRINTABLE = /[^\P{Cc}\t\n\r]|\p{Noncharacter_Code_Point}/gu;

export const printableText = (text: string): string =>
  text.replace(LINE_BREAKS, '\n').replace(UNPRINTABLE, '');

/** Returns the very same value if it holds none. */
export function withoutControls<Value>(value: Value): Value {
  if (typeof value === 'string') return printableText(value) as Value;
  if (!value || typeof value !== 'object') return value;
  let copy: Record<string, unknown> | undefined;
  for (const [name, item] of Object.entries(value)) {
    const printable = withoutControls(item);
    if (printable === item) continue;
    copy ??= Object.assign(Array.isArray(value) ? [] : {}, value) as Record<string, unknown>;
    copy[name] = printable;
  }
  return (copy ?? value) as Value;
}
