# frozen_string_literal: true

require_relative "context"

module KoineClient
  # The daemon's methods, declared once for every way of sending them.
  # A place is a registry path (a dotted string or an array of keys), a proxy, or <tt>KoineClient.at(proxy, path)</tt>.
  class Methods
    def initialize(context)
      @context = context
    end

    # The same client with other options.
    def options(**options) = dup.tap { _1.context = @context.with(**options) }

    # Any method of the protocol, by name.
    def request(method, **params) = dispatch(@context.request(method, params))

    # Runs code at a language's top level, after setting the names in +bindings+. Gives the last expression.
    def evaluate(language, code, bindings: nil, filename: nil) = request("evaluate", language:, code:, bindings:, filename:)

    # A proxy of a library.
    def require(language, name) = request("require", language:, name:)

    # Parses code, and runs none of it. The result's "status" is complete, incomplete or invalid.
    def check(language, code) = request("check", language:, code:)

    # The "kind", "language", "name", "doc", "parameters" and "returns" of what is there. Nothing is called.
    def describe(place) = at("describe", place)

    # Calls a function, or instantiates a class.
    def call(place, *args, **kwargs, &block) = at("call", place, args:, kwargs: (kwargs unless kwargs.empty?), block:)

    # JavaScript's +new+.
    def construct(place, *args, **kwargs, &block)
      at("construct", place, args:, kwargs: (kwargs unless kwargs.empty?), block:)
    end

    def get(place) = at("get", place)
    def set(place, value) = at("set", place, value:)
    def has(place) = at("has", place)
    def delete(place) = at("delete", place)
    def keys(place) = at("keys", place)

    # Applies a JSON Patch under a registry path: all of it, or none.
    def patch(path, steps) = at("patch", path, patch: steps)

    def emit(name, payload = nil) = request("emit", name:, payload:)
    def ping = request("ping")
    def status = request("status")

    # The detached jobs that the daemon keeps, as rows with "job", "workspace" and "state".
    def jobs = request("job.list")

    # What is in a folder of the workspace, as rows with "name", "kind" and "size".
    def list_files(path = ".") = request("file.list", path: File.path(path))

    def inspect = "#<#{self.class}>"

    protected

    attr_writer :context

    private

    def at(method, place, **params) = dispatch(@context.request(method, params, Place.of(place)))
  end

  # A request that has been started.
  class Pending
    def initialize(request)
      @request = request
    end

    def done? = @request.done?

    # Waits. An interruption, such as Ctrl-C, also cancels the request.
    def result = @request.result

    # Asks the daemon to stop it. +result+ then raises Cancelled, unless it finished first.
    def cancel = @request.cancel

    def inspect = "#<#{self.class} #{done? ? "done" : "waiting"}>"
  end

  # The methods, returning at once.
  class Starter < Methods
    private

    def dispatch(request)
      @context.connection.submit([request])
      Pending.new(request)
    end
  end
end
