// Loaded on demand: PDF.js is larger than the rest of the app. Phones have no viewer of their own to embed.
import { GlobalWorkerOptions, getDocument, PDFWorker } from 'pdfjs-dist/legacy/build/pdf.mjs';
import workerUrl from 'pdfjs-dist/legacy/build/pdf.worker.min.mjs?url';

GlobalWorkerOptions.workerSrc = workerUrl;
const worker = new PDFWorker();

export interface DrawnPage {
  image: HTMLCanvasElement;
  text: string;
  pages: number;
}

/** Draws the last page if there are fewer than `number`. */
export async function drawPage(file: Blob, number: number, widthPixels: number): Promise<DrawnPage> {
  // The content policy allows neither eval nor WebAssembly.
  const loading = getDocument({
    data: await file.arrayBuffer(),
    worker,
    isEvalSupported: false,
    useWasm: false,
  });
  try {
    const pdf = await loading.promise;
    const page = await pdf.getPage(Math.min(number, pdf.numPages));
    const viewport = page.getViewport({ scale: widthPixels / page.getViewport({ scale: 1 }).width });
    const image = Object.assign(document.createElement('canvas'), {
      width: viewport.width,
      height: viewport.height,
    });
    await page.render({ canvas: image, viewport }).promise;
    const { items } = await page.getTextContent();
    return {
      image,
      text: items.map((item) => ('str' in item ? item.str : '')).join(' '),
      pages: pdf.numPages,
    };
  } finally {
    await loading.destroy();
  }
}
