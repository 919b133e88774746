/** Every string and byte string of a Temporal message. */
export const textOf = (value) =>
  ArrayBuffer.isView(value)
    ? Buffer.from(value as any).toString()
    : value && typeof value === 'object'
      ? Object.values(value).map(textOf).join(' ')
      : String(value);
