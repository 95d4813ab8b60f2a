# frozen_string_literal: true

module Koine
  # One run of the `ruby` command, in a process that does nothing else. C++ takes it through its steps.
  class Program
    FULL_MESSAGE = Exception.instance_method(:full_message)

    class << self
      def install
        Stock.load_prelude
        Preloads.note_own
      end

      # Why the result could differ from the stock interpreter's, or nil.
      def objection(words)
        new(words).check
        nil
      rescue Declined => e
        e.message
      end

      # Bytes from the command line, as Ruby would take them.
      def text(bytes)
        text = bytes.dup.force_encoding(Encoding.default_external)
        text.encoding == Encoding::US_ASCII && !text.ascii_only? ? bytes.b : text
      end

      def set_warnings(options)
        $VERBOSE = options.settings.fetch(:verbose, $VERBOSE)
        options.categories.each { |category, wanted| Warning[category] = wanted }
      end
    end

    def initialize(words)
      @given = Options.new(words)
      @inherited = @given.settings[:rubyopt] == false ? Options.new([]) : StartupVariables.options
      @settings = @inherited.settings.merge(@given.settings)
      @arguments = @given.rest.dup
      @source = @given.lines.empty? ? source_named(@arguments.shift) : Lines.new(@given.lines)
    end

    def check
      StartupVariables.check
      directory = @given.directory || Dir.pwd
      raise Declined, "there is no folder #{directory}" unless File.directory?(directory)
      if @settings.key?(:frozen_literals) && Template.preloaded?
        raise Declined, "the template's libraries were compiled with the default for string literals"
      end

      Preloads.check(folders.map { File.absolute_path(it, directory.b) }, directory)
    end

    # Gives `main`.
    def prepare
      Lifetime.program = self
      scope = Native.current_scope
      Stock.restore(scope.main)
      Dir.chdir(@given.directory) if @given.directory
      set_encodings
      set_names(scope)
      $LOAD_PATH.replace(folders.map { Program.text(it) } | $LOAD_PATH) unless folders.empty?
      [@inherited, @given].each { Program.set_warnings(it) }
      @settings[:frozen_literals]&.then { RubyVM::InstructionSequence.compile_option = { frozen_string_literal: it } }
      Deadlocks.watch { scope.api_in_use? }
      scope.main
    end

    # RubyGems loads the first of these before any other.
    def libraries
      [*StartupVariables.value('BUNDLER_SETUP'), *@given.libraries, *@inherited.libraries].map { Program.text(it) }
    end

    def compile
      @source.compile
    rescue SyntaxError, ArgumentError => e
      e.set_backtrace([$0])
      raise
    end

    # After the exit hooks.
    def conclude(failure)
      Threads.kill_and_join(Thread.list - [Thread.current])
      $stderr.write(FULL_MESSAGE.bind_call(failure).then { it.end_with?("\n") ? it : "#{it}\n" }) if failure
    rescue IOError, SystemCallError
      nil # Standard error is gone, and the status still tells.
    end

    private

    def source_named(name) = name.nil? || name == '-' ? Input.new : Script.new(name, @given.directory)
    def folders = @given.folders + @inherited.folders + StartupVariables.folders

    def set_encodings
      locale = Native.follow_locale
      Encoding.default_external = @settings.fetch(:external, locale)
      Encoding.default_internal = @settings[:internal]
      [STDIN, STDOUT, STDERR].each { it.set_encoding(nil) }
    end

    def set_names(scope)
      name = Program.text(@source.name).freeze
      scope.declarations.note_file(name)
      $0 = name
      Stock.quietly { Process.define_singleton_method(:argv0) { name } }
      ARGV.replace(@arguments.map { Program.text(it).freeze })
    end
  end
end
