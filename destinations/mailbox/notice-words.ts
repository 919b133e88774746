// What the words of a mail system's notice mean. Every pattern is bounded, since anyone can send the text.
import { anyOf } from '../../protocol/any-of';
import { readSeverity } from '../../protocol/bounce-causes';

export const NOT_DELIVERED = anyOf(
  /undeliver|non-?deliver|returned mail|fail(ure notice|ed deliver)|deliver(y|ing)? .{0,30}fail|mail failure/,
  /(n[o'’]t|unable to) (yet |be |been |able to ){0,3}(deliver|reach)/,
  /unzustellbar|nicht zugestellt|non remis|pas (pu être|été) (remis|distribué)|no se (pudo|puede) entregar/,
  /non recapitabile|onbestelbaar|niet (worden )?(bezorgd|afgeleverd)|não (foi possível entregar|entregue)/,
  /не доставлено|(送信|配信)(でき(ません|なか)|に失敗)/,
);
const TROUBLE = anyOf(
  NOT_DELIVERED,
  /fail|abort|reject|refused|(?<!no |without )error|unknown|invalid|not found|no such|malformed|delay|is full|quota/,
);
const SUCCESS = anyOf(
  /(?<!un)successful|\b(was|were|been|is) (delivered|relayed|accepted)\b|\bdelivered to\b|\bzugestellt\b/,
  /(^|[\s:(])(250[ -]|2\.\d\.\d\b(?!\.\d)|(ok|delivered|sent)[.)]?$)/,
);

export const STILL_TRYING = anyOf(
  /will (keep (on )?trying|continue (to|trying)|be (retried|attempted)|retry|try again)|attempts will continue/,
  /not yet been delivered|n[o'’]t been delivered .{0,30}yet|still (being (re)?tried|trying)/,
  /warning (message )?only|(only|just) a warning|not (need|have) to resend|wird weiter(hin)? versucht/,
);
export const GAVE_UP = anyOf(
  /permanent|fatal|giv(en|ing) up|gave up|no (further|more) (delivery )?attempt|not (going to |be )(re)?tr(y|ied)/,
  /\b(been|was) (now )?(dropped|returned|discarded|abandoned)|expired|(retry|queue) time(out)? exceeded/,
);
export const DELAY = /\bdelay(ed)?\b|^warning\b|verzöger/i;

export const saysTrouble = (words: string): boolean =>
  TROUBLE.test(words) || readSeverity(words) !== undefined;
export const saysSuccess = (words: string): boolean => SUCCESS.test(words.trim()) && !saysTrouble(words);
