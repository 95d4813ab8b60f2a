# frozen_string_literal: true

module Koine
  # One run of the `ruby` command, in a process that does nothing else. C++ takes it through its steps.
  class Program
    class << self
      def install
        Stock.load_prelude
        Preloads.note_own
      end

      # Why the result could differ from the stock interpreter's, or nil.
      def objection(words)
        new(words).check
        nil
      rescue Declined, EncodingError, SystemCallError => e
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
      directory = @given.directory || Dir.pwd.b
      raise Declined, "there is no folder #{directory}" unless File.directory?(directory)
      if @settings.key?(:frozen_literals) && Template.preloaded?
        raise Declined, "the template's libraries were compiled with the default for string literals"
      end

      Preloads.check(folders.map { File.absolute_path(it, directory) }, directory)
    end

    # Gives `main`.
    def prepare
      Lifetime.program = self
      scope = Native.current_scope
      Stock.restore(scope)
      Dir.chdir(@given.directory) if @given.directory
      Stock.quietly { set_encodings }
      Gems.follow_environment
      set_names(scope)
      set_load_path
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
      e.set_backtrace([$0]) # Ruby names the program where there is no frame.
      raise
    end

    # Whether `exception` only stands for a `return` at top level.
    def returned?(exception)
      return false if Script === @source || !Errors.top_level_return?(exception)

      exception.backtrace_locations.last.label == '<main>'
    end

    def end_threads = Threads.kill_and_join(Threads::LIST.call.reject { Native.daemon_thread?(it) })

    private

    def source_named(name) = name.nil? || name == '-' ? Input.new : Script.new(name, @given.directory || Dir.pwd.b)
    def folders = @given.folders + @inherited.folders + StartupVariables.folders

    def set_load_path
      StartupVariables.present_folders.each { |folder| $LOAD_PATH.index(folder)&.then { $LOAD_PATH.delete_at(it) } }
      $LOAD_PATH.unshift(*folders.map { Program.text(it) })
    end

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
      ARGV.replace(@arguments.map { argument(Program.text(it)).freeze })
    end

    def argument(text)
      text.encoding == Encoding::BINARY ? text : text.encode(Encoding.default_internal || text.encoding)
    rescue EncodingError
      text
    end
  end
end
