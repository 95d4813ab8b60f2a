# frozen_string_literal: true

require_relative "connection"
require_relative "values"

module KoineClient
  # A connection with a set of options: what makes requests and reads their results.
  class Context
    SCRIPT_PARAMS = %i[workspace timeout_ms output input as await].freeze
    # Of the parameters that options stand for, those that each method takes.
    OPTION_PARAMS = {
      %w[evaluate construct set has delete keys require iterate complete patch emit] => SCRIPT_PARAMS,
      %w[call] => [*SCRIPT_PARAMS, :concurrent],
      %w[get] => [*SCRIPT_PARAMS, :fresh],
      %w[workspace.finish] => %i[workspace timeout_ms output],
      %w[check describe file.read file.write file.list] => %i[workspace timeout_ms],
      %w[observe subscribe workspace.configure] => %i[workspace],
      %w[job.wait] => %i[timeout_ms]
    }.flat_map { |methods, params| methods.product([params]) }.to_h.freeze

    attr_reader :connection

    # +make_proxy+ is given a context and a place.
    def initialize(connection, make_proxy, workspace: nil, timeout: nil, on_output: nil, on_display: nil, on_input: nil,
                   capture: nil, result: nil, wait: nil, concurrent: nil, fresh: nil)
      unless timeout.nil? || (timeout.is_a?(Numeric) && timeout.finite? && timeout >= 0)
        raise ArgumentError, "a timeout is a number of seconds, or 0 for none, not #{timeout.inspect}"
      end

      @connection = connection
      @make_proxy = make_proxy
      @options = { workspace: workspace&.to_s, timeout:, on_output:, on_display:, on_input:, capture:, result:, wait:,
                   concurrent:, fresh: }
    end

    def workspace = @options[:workspace]
    def with(**options) = Context.new(connection, @make_proxy, **@options, **options)

    # The form of one result is not handed on to what is later read from it.
    def for_proxies = @for_proxies ||= with(result: nil, wait: nil, capture: nil)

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
      request.timeout, request.on_output, request.on_display, request.on_input =
        @options.values_at(:timeout, :on_output, :on_display, :on_input)
      request.reader = ->(json) { decode(json) }
      request
    end

    private

    def params_for(method)
      @options => { timeout:, on_output:, on_display:, on_input:, capture:, result:, wait:, concurrent:, fresh: }
      output = capture && %w[evaluate call construct].include?(method) ? "capture" : (on_output || on_display) && "stream"
      { workspace:, timeout_ms: timeout && (timeout * 1000).ceil, output:, input: on_input && true, as: result, await: wait,
        concurrent:, fresh: fresh || nil }.slice(*OPTION_PARAMS[method])
    end
  end
end
