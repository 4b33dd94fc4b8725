import { SECOND } from '../../model/duration.ts';
import { UsageError } from '../../model/errors.ts';

export interface Credential {
  /** The value of the Authorization header. */
  authorization?: string;
  cert?: string;
  key?: string;
}

export interface Issued {
  credential: Credential;
  /** When to ask again. Left out: only after a 401. */
  expires?: number;
}

/** The signal aborts when the client closes. */
export type CredentialSource = (signal: AbortSignal) => Promise<Issued>;

interface Latest {
  answer: Promise<Credential>;
  credential?: Credential;
  expires?: number;
}

/** Long enough for the requests queued behind a failed login to share its error instead of each prompting again. */
const FAILURE_LIFETIME = SECOND;

/** Asks a source once for any number of requests, and again when its answer expires or is refused. */
export class Credentials {
  readonly #source: CredentialSource;
  readonly #signal: AbortSignal;
  #latest?: Latest;

  constructor(source: CredentialSource, signal: AbortSignal) {
    this.#source = source;
    this.#signal = signal;
  }

  /** The current one, if that takes no waiting. */
  get ready(): Credential | undefined {
    return this.#valid()?.credential;
  }

  current(): Promise<Credential> {
    return this.#valid()?.answer ?? this.#ask();
  }

  /** A credential to try after a 401, if the source has a different one. */
  async replacementFor(refused: Credential): Promise<Credential | undefined> {
    const next = await (this.#latest?.credential === refused ? this.#ask() : this.current());
    return next.authorization === refused.authorization && next.cert === refused.cert ? undefined : next;
  }

  #valid(): Latest | undefined {
    return Date.now() < (this.#latest?.expires ?? Number.POSITIVE_INFINITY) ? this.#latest : undefined;
  }

  #ask(): Promise<Credential> {
    const answer: Promise<Credential> = this.#source(this.#signal).then(
      ({ credential, expires }) => {
        // One that arrives expired means that a clock is wrong. The server will say whether it is still good.
        this.#latest = { answer, credential, expires: expires && expires > Date.now() ? expires : undefined };
        return credential;
      },
      (error) => {
        this.#latest = { answer, expires: Date.now() + FAILURE_LIFETIME };
        throw error;
      },
    );
    this.#latest = { answer };
    return answer;
  }
}

export function bearer(token: string, what: string): string {
  if (!/^[ -~]+$/.test(token.trim())) throw new UsageError(`${what} holds a line break or another stray character`);
  return `Bearer ${token.trim()}`;
}
