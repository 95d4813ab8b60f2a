# frozen_string_literal: true

module Koine
  # A call into another language from a Fiber, with a block. No other engine can run on a Fiber's stack, so a thread
  # makes the call. The block still runs on the Fiber, where its `break`, `throw` and `Fiber.yield` belong.
  class Relay
    Yielded = Data.define(:arguments, :keywords, :block)
    Returned = Data.define(:value) { def unwrap = value }
    Raised = Data.define(:exception) { def unwrap = raise(exception) }

    def self.call(arguments, keywords, block) = new(block).call(arguments, keywords || {})

    def initialize(block)
      @block = block
      @to_fiber = Thread::Queue.new
      @to_thread = Thread::Queue.new
    end

    def call(arguments, keywords)
      stand_in = proc { |*given, **named, &block| ask_fiber(Yielded.new(given, named, block)) }
      @thread = Thread.new do
        catch(self) { @to_fiber << outcome { Native.invoke(*arguments, **keywords, &stand_in) } }
      ensure
        @to_fiber.close
      end
      while Yielded === (message = @to_fiber.pop)
        @to_thread << outcome { run(message) }
      end
      message&.unwrap
    ensure
      # After a jump out of the block, this unwinds the foreign frames.
      @to_thread.close
      @thread&.join
    end

    private

    def run(call) = @block.call(*call.arguments, **call.keywords, &call.block)

    def outcome
      Returned.new(yield)
    rescue Exception => e
      Raised.new(e)
    end

    def ask_fiber(call)
      # The callee may keep the block for later, or give it to threads of its own.
      return run(call) if !Thread.current.equal?(@thread) || @to_thread.closed?

      @to_fiber << call
      (@to_thread.pop || throw(self)).unwrap
    end
  end
end
