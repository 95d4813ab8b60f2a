# frozen_string_literal: true

module Koine
  # Exit hooks, which wait for the process to end. Ruby keeps and runs them, along with `END` blocks.
  module Lifetime
    # A hook may use its workspace's names in every language, so it holds a lease on that workspace.
    Hook = Data.define(:block, :scope, :lease, :program) do
      def self.here(block) = Native.current_scope.then { new(block, it, it && Native.lease(it), it&.programs_begun) }

      def run
        return if Native.forked?

        Native.exit_from(scope)
        ARGV.replace(scope.top_level::ARGV) if scope&.top_level&.const_defined?(:ARGV, false)
        return block.call if $! || !scope&.failure || after_anothers_success?

        begin
          raise scope.failure
        rescue Exception
          block.call
        end
      end

      # A test library's hook runs no test if it is told of an exit.
      def after_anothers_success?
        scope.failure.is_a?(SystemExit) && scope.failure.success? && program != scope.programs_begun
      end
    end
    AT_EXIT = Kernel.method(:at_exit)
    # The traps of `EXIT`, by scope.
    FAREWELLS = {}
    LATEST = ObjectSpace::WeakMap.new

    module Functions
      def at_exit(&block)
        return super if Native.forked? || block.nil?

        Lifetime.add(Hook.here(block))
        block
      end
    end

    class << self
      # The Program that this process stands in for the `ruby` command to run.
      attr_writer :program

      def install = Unseen.before_kernel(Functions)
      def collect = GC.start

      def flush
        ObjectSpace.each_object(IO) do |io|
          io.flush
        rescue IOError, SystemCallError
          next # It is closed, or nobody reads it any more.
        end
      end

      def add(hook) = AT_EXIT.call { hook.run }

      # `END` blocks and finalizers name no workspace, so they get that of the latest program.
      def note_program(scope) = LATEST[:program] = scope

      def trap_exit(handler)
        FAREWELLS.delete(Native.current_scope)
        FAREWELLS[Native.current_scope] = Hook.here(-> { handler.call(0) }) if handler.respond_to?(:call)
      end

      def prepare_to_end
        Native.exit_from(LATEST[:program])
        FAREWELLS.each_value { add(it) }
      end

      def after_hooks = @program&.end_threads
    end
  end
end
