/** Answers an HTTP request with a status and a JSON-RPC error. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get body() {
    return { jsonrpc: '2.0', id: null, error: { code: -32000, message: this.message } };
  }

  response() {
    return Response.json(this.body, { status: this.status });
  }
}
