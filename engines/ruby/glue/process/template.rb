# frozen_string_literal: true

module Koine
  # The process from which isolated workspaces are forked.
  module Template
    # `$LOADED_FEATURES` lacks what `load` has read.
    COMPILED = Set.new

    class << self
      def install
        $0 = Scope::UNNAMED_FILE
        Program.install
      end

      def preloaded? = !COMPILED.empty?

      def preload(name)
        trace = TracePoint.new(:script_compiled) { COMPILED << it.instruction_sequence.absolute_path }
        trace.enable(target_thread: nil) { require Scope.feature(name) }
      end

      def loaded_files
        code = ($LOADED_FEATURES + COMPILED.to_a).compact.select { File.absolute_path?(it) }
        code | Gems.files
      end

      def forget_file(path) = $LOADED_FEATURES.delete(path)

      def ready
        refuse_threads
        # Each child would write what is left in a buffer.
        Lifetime.flush
        Program::Preloads.note_loaded
        Process.warmup
        warm_up
      end

      # Libraries hear of a fork through this method. A failure gives the error's number, negated.
      def fork
        Process._fork
      rescue SystemCallError => e
        -e.errno
      end

      def adopt
        Program::StartupVariables.add_folders
        Gems.follow_environment
      end

      private

      # Each child would otherwise fill the same call caches, in memory of its own.
      def warm_up
        2.times { RealScope.new(nil, Object.new.instance_eval { binding }).evaluate('(2 * 3) - 4', nil) }
        keep_empty_pages
      end

      # A fork gives up the page that each size of object was filling, and a new one would be mapped in each child.
      def keep_empty_pages
        1000.times { String.new(capacity: 300) }
        GC.start
      end

      def refuse_threads
        Errors.refuse(:invalid, 'a Ruby library has started a Ractor, which a fork would lose') if Ractor.count > 1
        lost = Threads::LIST.call.reject { Native.daemon_thread?(it) || Threads.restarts_itself?(it) }
        return if lost.empty?

        Errors.refuse(:invalid, "a Ruby library has left a thread running, which a fork would lose: #{lost.join(', ')}")
      end
    end
  end
end
