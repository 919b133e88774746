import { ChevronLeft, ChevronRight, FileX } from 'lucide-react';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import { Empty } from './card';
import { Loading } from './loaded';

/** A sheet of paper with something other than a page on it. */
export const Sheet = ({ children }: { children: ReactNode }): ReactNode => (
  <div className="sheet blank">{children}</div>
);

export function PdfView({ file }: { file: Blob }): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [wanted, setWanted] = useState(1);
  const [shown, setShown] = useState<{ text: string; pages: number } | 'unreadable'>();

  useEffect(() => {
    let current = true;
    import('./draw-pdf')
      .then(({ drawPage }) => drawPage(file, wanted))
      .then(({ image, text, pages }) => {
        if (!current || !canvas.current) return;
        // The old page stays until the new one is whole, so typing does not make it flash.
        Object.assign(canvas.current, { width: image.width, height: image.height });
        canvas.current.getContext('2d')?.drawImage(image, 0, 0);
        setShown({ text, pages });
      })
      .catch(() => current && setShown('unreadable'));
    return () => {
      current = false;
    };
  }, [file, wanted]);

  const { text, pages = 0 } = typeof shown === 'object' ? shown : {};
  const number = Math.min(wanted, pages);
  const turn = (label: string, to: number, icon: ReactNode): ReactNode => {
    const exists = to >= 1 && to <= pages;
    return (
      <button
        type="button"
        className="icon-button"
        aria-label={label}
        aria-disabled={!exists}
        onClick={() => exists && setWanted(to)}
      >
        {icon}
      </button>
    );
  };
  return (
    <div className="pdf">
      <canvas
        ref={canvas}
        className="sheet"
        hidden={!pages}
        role="img"
        aria-label={`Page ${number} of ${pages}`}
      />
      <p className="unseen">{text}</p>
      {!pages && (
        <Sheet>{shown ? <Empty icon={FileX} title="This PDF cannot be shown here" /> : <Loading />}</Sheet>
      )}
      {pages > 1 && (
        <div className="row pager">
          {turn('Previous page', number - 1, <ChevronLeft />)}
          Page {number} of {pages}
          {turn('Next page', number + 1, <ChevronRight />)}
        </div>
      )}
    </div>
  );
}
