# frozen_string_literal: true

module Koine
  # Every private or undocumented part of Ruby that the engine leans on. They hold for the versions in VERSIONS.
  #
  # The compiler and the loader check those of C:
  # - `rb_obj_hide` with `rb_obj_reveal`, which give `main` another class, and `rb_set_class_path_string`
  # - `rb_nogvl` with `RB_NOGVL_INTR_FAIL`, `rb_postponed_job_trigger` and `rb_debug_inspector_open`
  # - `ruby_stack_check`, `ruby_stop`, and `ruby_finalize` on a thread other than the main one
  # - `rb_iseqw_to_iseq`, `rb_encdb_alias`, `rb_hash_stlike_foreach`, and the `mode` of an `rb_io_t`
  #
  # Only the tests check these:
  # - Ruby takes interrupts as `rb_thread_call_with_gvl` returns, and asks `exception` on the thread that will raise
  # - an exit hook written in C may leave `ruby_finalize` by `longjmp`, and a later call goes on from there
  # - `ruby_exec_node` runs the code of a file, or of an `eval`, as the main program
  # - the hidden `signo` and `status` of exceptions, and `sleep_forever` in a thread's description
  # - the nodes of `RubyVM::AbstractSyntaxTree` for parameters and literals
  # - `IRB::StdioInputMethod#gets` with its prompt, and `IRB::Context#verbose?`
  # - the folders that RubyGems remembers
  # - `RUBY_THREAD_TIMESLICE` and `RUBY_MN_THREADS`, as it starts
  # - a thread's own `$~` is that of the method in which its block was written
  # - YJIT lets go of a method whose visibility changes
  # - `Timeout::ExitException`, the name `timeout.rb`, and `Psych::ClassLoader#resolve`
  # - the wording of the parser's complaints, and of the warnings about a constant that is assigned again
  module Internals
    VERSIONS = '4.0.'
    CHECKS = {
      'the numbers of its jump tags' => -> { Native.known_tags? },
      'the layout of a small Hash' => -> { Native.known_hashes? },
      'YJIT' => -> { defined?(RubyVM::YJIT) },
      'Process._fork' => -> { Process.respond_to?(:_fork) },
      'RubyVM::InstructionSequence.of, with no code for an attribute' => lambda {
        RubyVM::InstructionSequence.of(Class.new { attr_reader :any }.instance_method(:any)).nil?
      },
      'the hiding of frames in files named <internal:...>' => lambda {
        RubyVM::InstructionSequence.compile('caller(0, 1)', '<internal:koine>').eval.none?(/<internal:/)
      },
      'the refusal to copy an Enumerator that has begun' => lambda do
        !Enumerator.produce { nil }.tap(&:next).dup
      rescue TypeError => e
        e.message.include?('execution context')
      end
    }.freeze

    def self.check(version = RUBY_VERSION, checks = CHECKS)
      raise "the engine holds for Ruby #{VERSIONS}x, and this is #{version}" unless version.start_with?(VERSIONS)

      missing = checks.keys.reject do |name|
        checks[name].call
      rescue NameError
        false
      end
      raise "Ruby #{version} lacks what the engine needs: #{missing.join('; ')}" unless missing.empty?
    end

    check
  end
end
