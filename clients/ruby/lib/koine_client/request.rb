# frozen_string_literal: true

require "json"

require_relative "errors"

module KoineClient
  # One request, from its encoding to its outcome.
  class Request
    # The daemon keeps deadlines. This is how much longer a silent one is waited for.
    GRACE_SECONDS = 5

    attr_reader :id, :text, :link
    attr_accessor :handles, :timeout, :on_output, :on_display, :on_input, :batch, :reader, :on_failure

    def self.message(**members) = JSON.generate({ jsonrpc: "2.0", **members }, max_nesting: false)

    def initialize(method, params = {})
      @id = object_id
      @text = Request.message(id:, method:, params:)
      @in_named_workspace = params.key?(:workspace)
      # Closed when there is an outcome, which wakes every waiter.
      @latch = Queue.new
    end

    def in_named_workspace? = @in_named_workspace
    def done? = @latch.closed?

    def sent_on(link)
      @link = link
      @deadline = now + timeout + GRACE_SECONDS if timeout&.positive?
    end

    def cancel = @link&.cancel(self)

    def answer(reply)
      return reject(Error.from(reply["error"])) if reply.key?("error")

      # Read even when nobody waits any more, so that its handles are released.
      settle(reader ? reader.call(reply["result"]) : reply["result"], nil)
    rescue Error => e
      reject(e)
    end

    def reject(error)
      on_failure&.call(error)
      settle(nil, error)
    end

    def wait
      @link.refuse_reader unless done?
      @latch.pop(timeout: @deadline && [@deadline - now, 0].max)
      return if done?

      cancel
      reject(TimedOut.new("the daemon did not answer within #{timeout} s", nil, { "stopped" => false }))
    ensure
      # The wait was interrupted, by Ctrl-C or Timeout, say.
      cancel unless done?
    end

    def result
      wait
      return @value unless @error

      @error.backtrace ? raise(@error) : @error.raise_from(caller)
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def settle(value, error)
      return if done?

      @value = value
      @error = error
      @handles = nil
      @latch.close
    end
  end
end
