// What the command says on standard error, and the statuses that it ends with.

export const usageStatus = 2;
export const unreachableStatus = 69;

/** Ends the command with its message and status. */
export class Failure extends Error {
  /**
   * @param {string} message
   * @param {number} [status]
   */
  constructor(message, status = usageStatus) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} news */
export const report = (news) => console.error(`koine mcp: ${messageOf(news)}`);
