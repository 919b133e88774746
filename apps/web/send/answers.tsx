import type { ReactNode } from 'react';
import { Button } from '../ui/buttons';
import type { Question } from './amounts';

/** The readings of an amount. The buttons go once one is chosen, so focus returns to the field with this `id`. */
export function Answers({
  id,
  question,
  onChoose,
}: {
  id: string;
  question?: Question;
  onChoose(text: string): void;
}): ReactNode {
  if (!question) return null;
  return (
    <div className="row">
      {question.answers.map(({ label, text }) => (
        <Button
          key={text}
          onClick={() => {
            onChoose(text);
            document.getElementById(id)?.focus();
          }}
        >
          It is {label}
        </Button>
      ))}
    </div>
  );
}
