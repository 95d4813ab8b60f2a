# frozen_string_literal: true

require_relative "errors"
require_relative "place"

module KoineClient
  # A detached request, which the daemon keeps whatever becomes of this connection.
  class Job
    attr_reader :id

    def initialize(client, id, workspace = nil)
      @client = client
      @id = id
      @workspace = workspace
    end

    # Gives its result, or raises its error. A +timeout+ or an interruption ends the wait, not the job.
    def wait(timeout: 0)
      # A proxy in the result is valid only in the job's workspace.
      @workspace ||= @client.jobs.find { _1["job"] == id }&.fetch("workspace")
      ask("job.wait", timeout)
    end

    # What it has printed after an earlier "next", as "chunks" and "next". +wait+ waits for some, or for "done".
    def output(since = nil, wait: false) = ask("job.output", 0, since:, wait:)

    # Stops it, and tells whether it had yet to end.
    def cancel = @client.request("job.cancel", job: id)

    def inspect = "#<#{self.class} #{id}>"

    private

    # Not every token may ask for a wait with no deadline, so that is a series of waits.
    def ask(method, timeout, **params)
      @client.options(workspace: @workspace, timeout: timeout&.nonzero?).request(method, job: id, **params)
    rescue TimedOut => e
      timeout&.nonzero? || !e.data["waiting"] ? raise : retry
    end
  end

  # +evaluate+ and +call+, giving a Job at once.
  class Detacher
    # The block is given a job's id and its workspace.
    def initialize(context, &make_job)
      # The daemon keeps a job's output, and nobody is there to give it input.
      @context = context.with(on_output: nil, on_display: nil, on_input: nil, capture: nil)
      @make_job = make_job
    end

    def evaluate(language, code, bindings: nil, filename: nil) = start("evaluate", { language:, code:, bindings:, filename: })

    def call(place, *args, **kwargs, &block)
      start("call", { args:, kwargs: (kwargs unless kwargs.empty?), block: }, Place.of(place))
    end

    private

    def start(method, params, place = nil)
      request = @context.request(method, { **params, detach: true }, place)
      @context.connection.submit([request])
      @make_job.call(request.result.fetch("job"), @context.around(place).workspace)
    end
  end
end
