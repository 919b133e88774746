import { openSync } from 'fontkit';
import { SetupError } from '../folder';

export interface FontNames {
  families: string[];
  postscriptNames: string[];
}

/** The families that are compiled into Typst, and so are the same on every host. */
const EMBEDDED_IN_TYPST = /^(LibertinusSerif|NewCM|DejaVuSansMono)/;

export function readFontNames(paths: string[]): FontNames {
  const faces = paths.flatMap((path) => {
    try {
      const file = openSync(path);
      return ('fonts' in file ? file.fonts : [file]).map((font) => ({
        family: font.getName('preferredFamily', 'en') ?? font.familyName ?? '',
        postscriptName: font.postscriptName ?? '',
      }));
    } catch {
      throw new SetupError(`${path} cannot be read as a font; replace it with a TTF, OTF or TTC file`);
    }
  });
  return {
    families: [...new Set(faces.map(({ family }) => family))],
    postscriptNames: faces.map(({ postscriptName }) => postscriptName),
  };
}

/** A font in the PDF that came from the host. Only on Linux can the host's fonts be hidden beforehand. */
export function findHostFont(pdf: Buffer, known: FontNames): string | undefined {
  return [...pdf.toString('latin1').matchAll(/\/FontName \/[A-Z]{6}\+(\S+)\s+\/Flags/g)]
    .map(([, name = '']) =>
      name.replace(/#([0-9A-F]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16))),
    )
    .find((name) => !known.postscriptNames.includes(name) && !EMBEDDED_IN_TYPST.test(name));
}
