/** A failure that is explained to the user by its message alone, without a stack trace. */
export class UnmoorError extends Error {
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
    this.code = code;
  }
}

export class UsageError extends UnmoorError {
  constructor(message: string, options?: ErrorOptions) {
    super('usage', message, options);
  }
}

export interface Position {
  file: string;
  line?: number;
}

export class InputError extends UnmoorError {
  readonly position: Position;

  constructor(position: Position, problem: string, options?: ErrorOptions) {
    super('input', `${describePosition(position)}: ${problem}`, options);
    this.position = position;
  }
}

/** Anything can be thrown, and not everything can be made a string. */
export function messageOf(error: unknown): string {
  try {
    return String(error instanceof Error ? error.message : error);
  } catch {
    return 'a value that cannot be shown as text';
  }
}

export function describePosition({ file, line }: Position): string {
  return line ? `${file}:${line}` : file;
}
