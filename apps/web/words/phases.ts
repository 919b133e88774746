// What a person reads about a request of which the server has given no receipt.
import { CircleX, CloudOff, Hourglass, LoaderCircle, Search } from 'lucide-react';
import type { Phase } from '../outbox/phase';
import type { Look } from './states';
import { findLook } from './states';

export interface Wording extends Look {
  heading: string;
  lead: string;
}

export const RECORDED: Wording = {
  ...findLook('recorded'),
  heading: 'Request recorded',
  lead: 'Opening its delivery…',
};

export const PHASES: Record<Phase, Wording> = {
  sending: {
    label: 'Submitting',
    tone: 'info',
    icon: LoaderCircle,
    heading: 'Submitting your request…',
    lead: 'It is saved in this browser, so a refresh cannot lose it or send it twice.',
  },
  checking: {
    label: 'Checking',
    tone: 'info',
    icon: Search,
    heading: 'Checking whether your request was recorded…',
    lead: 'You need do nothing. If it was not, it is submitted again under the same key, which cannot make a second delivery.',
  },
  offline: {
    label: 'In your outbox',
    tone: 'neutral',
    icon: CloudOff,
    heading: 'Waiting for the network',
    lead: 'Your request is in this browser’s outbox. It goes on by itself when you are online with Z29C open.',
  },
  applied: RECORDED,
  refused: {
    label: 'Refused',
    tone: 'bad',
    icon: CircleX,
    heading: 'The request was refused',
    lead: 'It was not recorded, and nothing was sent.',
  },
  conflict: {
    label: 'Key in use',
    tone: 'bad',
    icon: CircleX,
    heading: 'This key belongs to another request',
    lead: 'An earlier version of this request was recorded after all. This version changed nothing.',
  },
  expired: {
    label: 'Key expired',
    tone: 'warning',
    icon: Hourglass,
    heading: 'This request’s key has expired',
    lead: 'Nothing more is sent, because a repeat could no longer be told from a new request.',
  },
};
