// The answer to one pane's latest query.
import { type Asking, Failure } from "./answers";

/** How many times as long as a query took, the page waits before it repeats it unasked. */
const REST_FACTOR = 4;

export class Loader<Answer> {
  /** While loading, the last answer. */
  value: Answer | undefined;
  /** It stays while the same is asked again. */
  failure: Failure | undefined;
  isLoading = false;
  private key: string | undefined;
  private isDue = false;
  private restsUntil = 0;
  private asking: Asking | undefined;
  private controller = new AbortController();

  constructor(
    private readonly pane: string,
    private readonly onDone: () => void,
    /** For Try again. It asks for every pane that failed, since one cause hits them all. */
    readonly retry: () => void,
  ) {}

  /** Asks, unless `question` is what was asked last. */
  want(question: unknown, ask: (asking: Asking) => Promise<Answer>): this {
    const key = JSON.stringify(question);
    if (key === this.key && !this.isDue) return this;
    if (key !== this.key) this.failure = undefined;
    [this.key, this.isDue] = [key, false];
    this.controller.abort();
    const { signal } = (this.controller = new AbortController());
    this.isLoading = true;
    const asked = performance.now();
    const finish = (value?: Answer, failure?: Failure): void => {
      if (signal.aborted) return;
      this.restsUntil = performance.now() + REST_FACTOR * (performance.now() - asked);
      Object.assign(this, { value, failure, isLoading: false });
      this.onDone();
    };
    const preview = (answer: unknown): void => {
      if (signal.aborted) return;
      this.value = answer as Answer;
      this.onDone();
    };
    this.asking = { pane: this.pane, signal, ...(this.value === undefined && { preview }) };
    ask(this.asking).then(finish, (error: unknown) => {
      finish(undefined, error instanceof Failure ? error : new Failure(String(error)));
    });
    return this;
  }

  get isResting(): boolean {
    return performance.now() < this.restsUntil;
  }

  /** Makes the next want() ask again, if the answer may have changed by itself. Returns whether that is news. */
  expire(): boolean {
    if (this.isDue || this.isResting || !this.asking?.isProvisional) return false;
    return (this.isDue = true);
  }

  /** Likewise, if it failed. */
  forgetFailure(): void {
    if (!this.failure) return;
    [this.failure, this.isDue] = [undefined, true];
  }
}
