// The answer to one pane's latest query.
import { type Asking, Failure } from "./answers";

export class Loader<Answer> {
  /** While loading, the last answer. */
  value: Answer | undefined;
  failure: Failure | undefined;
  isLoading = false;
  private key: string | undefined;
  private controller = new AbortController();

  constructor(
    private readonly pane: string,
    private readonly onDone: () => void,
  ) {}

  /** Asks, unless `question` is what was asked last. */
  want(question: unknown, ask: (asking: Asking) => Promise<Answer>): this {
    const key = JSON.stringify(question);
    if (key === this.key) return this;
    this.key = key;
    this.controller.abort();
    const { signal } = (this.controller = new AbortController());
    this.isLoading = true;
    const finish = (value?: Answer, failure?: Failure): void => {
      if (signal.aborted) return;
      Object.assign(this, { value, failure, isLoading: false });
      this.onDone();
    };
    ask({ pane: this.pane, signal }).then(finish, (error: unknown) => {
      finish(undefined, error instanceof Failure ? error : new Failure(String(error)));
    });
    return this;
  }

  /** Makes the next want() ask again. */
  retry(): void {
    this.key = undefined;
    this.onDone();
  }
}
