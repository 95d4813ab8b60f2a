# frozen_string_literal: true

module Koine
  class Program
    # The main program's text, from a file, from `-e` or from standard input.
    class Source
      END_MARK = /\A__END__\r?\n?\z/
      WARNING_FLAG = /\A-(?:w|W[0-2]?|W:\S+)\z/

      # Its `$0`.
      attr_reader :name

      # The flags on a first line such as `#!/usr/bin/ruby -w`.
      def self.options_in(line)
        return Options.new([]) unless line&.start_with?('#!')
        raise Declined, "the script's first line names another interpreter" unless line.include?('ruby')

        words = line.partition('ruby').last[/ -.*/].to_s.split
        raise Declined, "the script's first line has flags other than -w and -W" unless words.all?(WARNING_FLAG)

        Options.new(words)
      end

      def initialize(name) = @name = name
      def options = Options.new([])

      private

      # Reads up to the `__END__` that is no part of a string or comment. Gives the code, and whether there was one.
      def read_code(stream)
        code = String.new(encoding: Encoding::BINARY)
        while (line = stream.gets&.b)
          return [code, true] if END_MARK.match?(line) && complete?(code)

          code << line
        end
        [code, false]
      end

      def complete?(code)
        Stock.quietly { RubyVM::InstructionSequence.compile(code.dup.force_encoding(Encoding::UTF_8)) }
      rescue SyntaxError
        false
      end

      # Only `eval` compiles a text as a part of `<main>`. It is left before it runs any.
      def compile_text(code)
        catch do |compiled|
          trace = TracePoint.new(:script_compiled) { throw compiled, it.instruction_sequence }
          trace.enable { TOPLEVEL_BINDING.eval(code.force_encoding(Encoding.find('locale')), Program.text(name), 1) }
        end
      end
    end

    class Lines < Source
      def initialize(lines)
        super('-e')
        @code = lines.map { "#{it}\n" }.join
      end

      def compile = compile_text(@code)
    end

    class Input < Source
      def initialize = super('-')

      def compile
        code, has_data = read_code(STDIN)
        $. = 0
        Object.const_set(:DATA, STDIN) if has_data
        Program.set_warnings(Source.options_in(code[/.*/]))
        compile_text(code)
      rescue Declined => e
        abort "koine: #{e.message}, and it came from standard input: put it in a file"
      end
    end

    class Script < Source
      LONGEST_FIRST_LINE = 4096

      attr_reader :options

      def initialize(name, directory)
        super(name)
        @path = File.absolute_path(name, directory)
        raise Declined, "#{name} is no regular file that can be read" unless File.file?(@path) && File.readable?(@path)

        @options = Source.options_in(File.open(@path, 'rb') { it.read(LONGEST_FIRST_LINE) }&.[](/.*/))
      end

      def compile
        Program.set_warnings(options)
        RubyVM::InstructionSequence.compile_file(Program.text(name)).tap { provide_data }
      end

      private

      def provide_data
        return unless File.binread(@path).include?('__END__')

        data = File.open(Program.text(name))
        code, has_data = read_code(data)
        $. = data.lineno = 0
        return data.close unless has_data

        data.set_encoding(code.lines.first(2).join[/^\s*#.*?coding\s*[:=]\s*([\w.-]+)/, 1] || Encoding::UTF_8)
        Object.const_set(:DATA, data)
      end
    end
  end
end
