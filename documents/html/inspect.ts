// A browser leaves out what it cannot show, and prints the rest. This runs inside the page, and finds those gaps.

export const DEFAULT_FONT = 'Noto Sans';

export interface Gap {
  kind: 'embedded' | 'image' | 'font-file' | 'font-family';
  /** A tag, an address or a font's name. It may come from the data. */
  name: string;
}

/** Takes the addresses of images to try besides those of `<img>` and a title to fall back on, and resolves to the first `Gap`, if there is one. */
export const INSPECT = `async (addresses, title) => {
  // Or a reader would show the page's address as its title.
  document.title ||= title;
  const all = (selector) => [...document.querySelectorAll(selector)];
  const [embedded] = all('iframe, frame, object, embed, video');
  if (embedded) return { kind: 'embedded', name: '<' + embedded.localName };

  // In a PDF, any other link would lead to a reader's own files, to a script, or nowhere.
  for (const link of all('a, area'))
    for (const name of ['href', 'xlink:href'])
      if (!/^\\s*(#|https?:|mailto:|tel:)/i.test(link.getAttribute(name) ?? '#')) link.removeAttribute(name);

  // No request is made for a background that is written out in the page.
  if (/url\\((&quot;|["'\\s])*data/.test(document.documentElement.outerHTML))
    for (const value of new Set(all('*').map((element) => getComputedStyle(element).backgroundImage)))
      addresses.push(...(value.match(/(?<=url\\(")data:[^"\\\\]*(?=")/g) ?? []));
  const images = all('img');
  const others = addresses.filter((address) => !images.some(({ src }) => src === address));
  for (const image of [...images, ...others.map((src) => Object.assign(new Image(), { src }))]) {
    image.loading = 'eager';
    if (image.complete && image.naturalWidth) continue;
    if (await image.decode().then(() => false, () => true)) return { kind: 'image', name: image.src };
  }

  // Fonts are fetched only once the page is laid out.
  document.documentElement.getBoundingClientRect();
  await document.fonts.ready;
  const faces = [...document.fonts];
  const broken = faces.find(({ status }) => status === 'error');
  if (broken) return { kind: 'font-file', name: broken.family };

  const lists = new Set();
  const texts = document.createTreeWalker(document.documentElement, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const { data, parentElement } = texts.currentNode;
    // A button's font is the browser's choice.
    if (!data.trim() || parentElement.closest('button, select')) continue;
    const list = getComputedStyle(parentElement).fontFamily;
    if (!lists.has(list) && parentElement.checkVisibility()) lists.add(list);
  }
  const addMargins = (rule) => {
    if (rule instanceof CSSPageRule || rule instanceof CSSMarginRule) lists.add(rule.style.fontFamily);
    for (const inner of rule.cssRules ?? rule.styleSheet?.cssRules ?? []) addMargins(inner);
  };
  for (const sheet of document.styleSheets) addMargins(sheet);

  const unquote = (name) => name.trim().replace(/^["']|["']$/g, '').toLowerCase();
  const known = new Set([...faces.map(({ family }) => family), '${DEFAULT_FONT}'].map(unquote));
  const measure = (list) => {
    const pen = new OffscreenCanvas(1, 1).getContext('2d');
    pen.font = '100px ' + list;
    return pen.measureText(' ').width;
  };
  // If the list has no font, a space is as wide as in the one that is put after it.
  const isUnmet = (list) =>
    list && !list.split(',').some((name) => known.has(unquote(name))) &&
    measure(list + ', "${DEFAULT_FONT}", serif') !== measure(list + ', "IBM Plex Sans Arabic", monospace');
  const unmet = [...lists].find(isUnmet);
  return unmet && { kind: 'font-family', name: unmet.split(',')[0].replaceAll('"', '') };
}`;
