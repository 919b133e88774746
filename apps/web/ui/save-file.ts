/** Downloads what the page holds. It gets no type, so that a browser never opens it as a page of this site. */
export function saveAs(content: BlobPart, filename: string): void {
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
