import { readFileSync } from 'node:fs';
import { digestOfBytes, digestOfJson } from '../protocol/identity';
import { filesUnder, isFont, joinStamps, SetupError } from './folder';
import { LIBRARY } from './locations';

/** All that shapes a document besides its template and data. */
export interface Toolkit {
  /** A digest of the library and the fonts. */
  identity: string;
  library: Record<string, Uint8Array>;
  fonts: string[];
}

const BUILT_IN_FONTS = {
  'noto-sans/{}/NotoSans_{}.ttf': ['400Regular', '700Bold', '400Regular_Italic', '700Bold_Italic'],
  // Noto's Arabic draws a letter's dots as separate glyphs, which garbles text that is searched or copied.
  'ibm-plex-sans-arabic/{}/IBMPlexSansArabic_{}.ttf': ['400Regular', '700Bold'],
  'noto-sans-hebrew/{}/NotoSansHebrew_{}.ttf': ['400Regular', '700Bold'],
};

function assemble(configuredFonts: string[]): Toolkit {
  const fonts = Object.entries(BUILT_IN_FONTS)
    .flatMap(([file, styles]) => styles.map((style) => `@expo-google-fonts/${file.replaceAll('{}', style)}`))
    .map((file) => require.resolve(file))
    .concat(configuredFonts);
  const library = Object.fromEntries(filesUnder(LIBRARY).map(({ name, path }) => [name, readFileSync(path)]));
  const digest = digestOfJson([
    Object.values(library).map(digestOfBytes),
    fonts.map((path) => digestOfBytes(readFileSync(path))),
  ]);
  return { identity: `library and fonts ${digest.slice(0, 23)}`, library, fonts };
}

/** Looks at the font folders at each call, so a font that was missing can be added without a restart. */
export function toolkitSource(fontPaths: string[]): () => Toolkit {
  let known: { stamp: string; toolkit: Toolkit } | undefined;
  return () => {
    const fonts = fontPaths.flatMap((path) => {
      const found = filesUnder(path).filter(isFont);
      if (found.length) return found;
      throw new SetupError(`"fonts" in the config names ${path}, which holds no TTF, OTF or TTC font`);
    });
    const stamp = joinStamps(fonts);
    if (known?.stamp !== stamp) known = { stamp, toolkit: assemble(fonts.map(({ path }) => path)) };
    return known.toolkit;
  };
}
