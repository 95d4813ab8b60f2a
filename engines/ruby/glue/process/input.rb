# frozen_string_literal: true

module Koine
  # Standard input as one request's client gives it. Each method asks for as many lines as it needs, and a StringIO
  # then reads them as an IO would.
  class Input
    OF_KERNEL = %i[gets readline readlines].freeze
    OF_FILES = (OF_KERNEL + %i[each each_line each_byte each_char each_codepoint eof eof? getbyte getc read readbyte
                               readchar readpartial read_nonblock]).freeze
    OF_TERMINAL = (OF_FILES + %i[sysread ungetbyte ungetc lineno getch getpass noecho binmode binmode?
                                 set_encoding external_encoding]).freeze

    # IRB reads the descriptor.
    module IrbInput
      def gets
        return super unless Native.takes_input?

        # It has no prompt of its own where the input is no terminal.
        @line[@line_no += 1] = Input.current.prompted(prompt.to_s.empty? ? 'irb> ' : prompt)
      end

      def eof? = !Native.takes_input? && super
      def prompting? = Native.takes_input? || super
    end

    # It would echo each line, as it does for a file.
    module IrbContext
      def verbose? = !Native.takes_input? && super
    end

    module IrbStart
      def irb(...)
        if Native.takes_input?
          require 'irb'
          ::IRB::StdioInputMethod.prepend(IrbInput)
          ::IRB::Context.prepend(IrbContext)
        end
        super
      end
    end

    # It reads the descriptor of a real IO, and calls the methods of anything else.
    module Copying
      def copy_stream(source, *rest)
        super(STDIN.equal?(source) && Native.takes_input? ? Input.current : source, *rest)
      end
    end

    class << self
      def install
        Unseen.before_kernel(diverting(OF_KERNEL))
        Unseen.before(ARGF.class, diverting(OF_FILES))
        Unseen.behind(STDIN.singleton_class, diverting(OF_TERMINAL))
        Unseen.before(IO.singleton_class, Copying)
        Unseen.before(Binding, IrbStart)
      end

      def current = Native.redirections(true)[:in] ||= new

      # Nil where `receiver` reads a file, or what the script has put in `$stdin`.
      def reader_for(receiver)
        files = ARGF.class === receiver ? receiver : ARGF
        current if STDIN.equal?(receiver) || STDIN.equal?(files.file)
      end

      private

      def diverting(names) = Module.new.tap { |holder| names.each { Native.divert_read(holder, it) } }
    end

    def initialize
      require 'stringio'
      @text = StringIO.new(String.new(encoding: Encoding::UTF_8))
      @hidden = @ended = @binary = false
    end

    def gets(*arguments, **options)
      separator, limit = Integer === arguments.first ? [$/, *arguments] : [*arguments, *([$/] if arguments.empty?)]
      mark = separator&.empty? ? "\n\n" : separator&.b
      fill { (limit&.between?(0, left)) || (mark && @text.string.byteslice(@text.pos..).b.include?(mark)) }
      @text.gets(*arguments, **options).tap { $. = lineno if it }
    end

    def readline(...) = gets(...) || raise(EOFError, 'end of file reached')
    def readlines(...) = each_line(...).to_a

    def read(length = nil, *rest)
      fill { length && left >= length }
      @text.read(length, *rest)
    end

    def eof? = fill { left.positive? }.then { @text.eof? }
    alias eof eof?

    %i[getc getbyte readchar readbyte readpartial sysread read_nonblock].each do |name|
      define_method(name) { |*given, **options| eof?.then { @text.public_send(name, *given, **options) } }
    end

    { each: :gets, each_line: :gets, each_char: :getc, each_byte: :getbyte }.each do |name, read|
      define_method(name) do |*given, **options, &block|
        return STDIN.enum_for(name, *given, **options) unless block

        while (item = public_send(read, *given, **options))
          block.call(item)
        end
        STDIN
      end
    end

    def each_codepoint = block_given? ? each_char { yield it.ord } : STDIN.enum_for(:each_codepoint)
    def ungetc(text) = @text.ungetc(text)
    def ungetbyte(byte) = @text.ungetbyte(byte)
    def lineno = @text.lineno
    def binmode = set_encoding(Encoding::BINARY).tap { @binary = true }
    def binmode? = @binary
    def set_encoding(...) = @text.set_encoding(...).then { STDIN }
    def external_encoding = @text.external_encoding
    def getch(**) = getc
    def getpass(prompt = nil) = next_line(prompt.to_s, true).then { it.chomp unless it.empty? }

    def noecho
      hidden = @hidden
      @hidden = true
      yield STDIN
    ensure
      @hidden = hidden
    end

    def prompted(prompt) = (gets if left.positive? || ask(prompt))

    private

    def left = @text.size - @text.pos
    def fill = (nil until yield || !ask(''))

    # Readers try again after the end, and the client is not to be asked twice.
    def next_line(prompt, hidden) = @ended ? '' : Native.ask_for_line(prompt, hidden).tap { @ended ||= it.empty? }

    # Whether more came.
    def ask(prompt)
      line = next_line(prompt, @hidden)
      @text.truncate(@text.pos = 0) if @text.eof?
      @text.string.append_as_bytes(line)
      !line.empty?
    end
  end
end
