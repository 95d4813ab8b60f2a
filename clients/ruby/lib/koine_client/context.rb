# frozen_string_literal: true

require_relative "connection"
require_relative "values"

module KoineClient
  # A connection with a set of options: what makes requests and reads their results.
  class Context
    # These take every option. Of the rest, some take all but the result's form, and some a workspace.
    SCRIPT_METHODS = %w[evaluate call construct get set has delete keys require iterate complete patch emit].freeze
    TIMED_METHODS = [*SCRIPT_METHODS, "workspace.finish"].freeze
    WORKSPACE_METHODS = %w[observe subscribe workspace.configure].freeze

    attr_reader :connection

    # +make_proxy+ is given a context and a place.
    def initialize(connection, make_proxy, workspace: nil, timeout: nil, on_output: nil, result: nil, wait: nil,
                   concurrent: nil)
      unless timeout.nil? || (timeout.is_a?(Numeric) && timeout.finite? && timeout >= 0)
        raise ArgumentError, "a timeout is a number of seconds, or 0 for none, not #{timeout.inspect}"
      end

      @connection = connection
      @make_proxy = make_proxy
      @options = { workspace: workspace&.to_s, timeout:, on_output:, result:, wait:, concurrent: }
    end

    def workspace = @options[:workspace]
    def with(**options) = Context.new(connection, @make_proxy, **@options, **options)

    # The form of one result is not handed on to what is later read from it.
    def for_proxies = @for_proxies ||= with(result: nil, wait: nil)

    # A handle is valid only in the workspace that it came from.
    def around(place) = place&.handle && place.handle.workspace != workspace ? with(workspace: place.handle.workspace) : self

    def encoder = Encoder.new { connection.callbacks.register(_1, for_proxies) }
    def proxy(tag) = @make_proxy.call(for_proxies, Place.new(handle: connection.ledger.add(tag, workspace)))
    def decode(json) = Decoder.new { proxy(_1) }.decode(json)

    def request(method, params, place = nil)
      context = params[:workspace] ? with(workspace: params[:workspace]) : around(place)
      context.build(method.to_s, { **(place&.to_params || {}), **params })
    end

    protected

    def build(method, params)
      writer = encoder
      request = Request.new(method, params_for(method).compact.merge(params).transform_values { writer.encode(_1) })
      request.handles = writer.handles
      request.timeout, request.on_output = @options.values_at(:timeout, :on_output)
      request.reader = ->(json) { decode(json) }
      request
    end

    private

    def params_for(method)
      return WORKSPACE_METHODS.include?(method) ? { workspace: } : {} unless TIMED_METHODS.include?(method)

      @options => { timeout:, on_output:, result:, wait:, concurrent: }
      timed = { workspace:, timeout_ms: timeout && (timeout * 1000).ceil, output: on_output && "stream" }
      return timed unless SCRIPT_METHODS.include?(method)

      { **timed, as: result, await: wait, concurrent: (concurrent if method == "call") }
    end
  end
end
