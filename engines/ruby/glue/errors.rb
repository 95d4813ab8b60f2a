# frozen_string_literal: true

module Koine
  # What another language threw. It is the original again when it gets back there.
  class ForeignError < StandardError
    attr_reader :language, :type, :value

    def initialize(message = nil, language = nil, type = nil, value = nil)
      super(message)
      @language = language
      @type = type
      @value = value
    end

    def is_a?(type) = ForeignClass === type ? Subclassing.catches?(type, self) : super
    alias kind_of? is_a?

    private

    # The original's attributes.
    def method_missing(name, ...)
      respond_to_missing?(name, false) ? @value.__send__(:method_missing, name, ...) : super
    end

    def respond_to_missing?(name, _private)
      return false if !(Proxy === @value) || Proxy::CONVERSIONS.include?(name) || name.start_with?('_')

      Native.has?(@value, name, Map === @value ? :either : :member)
    end
  end

  # A deadline or a cancel. A plain `rescue` lets it pass.
  class Stop < Exception
    # Ruby calls this on the thread that is about to raise it.
    def exception(*)
      Native.meet_stop
      self
    end
  end

  # The stop that is sent once the time for cleanup is over.
  class Halt < Stop; end

  # Reads exceptions for C++, and remembers their way through other languages.
  module Errors
    # `error` is C++'s record. `locations` is the stack at which an exception that was raised earlier came home.
    Origin = Struct.new(:exception_id, :error, :locations) do
      def marshal_dump = nil
      def marshal_load(_nothing) = nil
    end
    # Those of Ruby's own exceptions, which hold no foreign object. A ForeignError has its own, so that the two are
    # freed together: this map lets a value go only in a later collection than its key.
    ORIGINS = ObjectSpace::WeakKeyMap.new
    BACKTRACE_LINE = /\A(?<file>.*?):(?<line>\d+)(?::in ['`](?<function>.*)')?/
    # The parser's complaints, which it writes under the lines of source.
    COMPLAINT = /^ +\| +\^~* (.*)$/
    RAN_OUT = /end-of-input|end of file|unterminated|expected a (closing|matching)|to close|to end/
    STRAY_TOKEN = /unexpected (?!end-of-input)/

    class << self
      def foreign(...) = ForeignError.new(...)

      # What to raise, for a value that another language would throw.
      def thrown(value, message = nil)
        return value if Exception === value
        return ForeignError.new(value.to_s, nil, nil, value) unless Proxy === value

        message ||= [Native.get(value, 'message', :member)].grep(String).first || value.to_s
        facts = [message.to_s, Native.language(value), Native.type_name(value), value]
        remember(ForeignError.new(*facts), Native.thrown_origin(*facts), false)
      end

      def origin(exception) = record_of(exception)&.error

      def remember(exception, error, wants_frames)
        # A frozen one, such as Ruby's own for a native stack overflow, is raised over and over.
        return exception if exception.frozen?

        record = Origin.new(exception.__id__, error, (caller_locations if wants_frames))
        ForeignError === exception ? Native.keep_origin(exception, record) : ORIGINS[exception] = record
        exception
      end

      # Raises what leaves Ruby as one of Koine's own faults, such as :invalid.
      def refuse(fault, message)
        raise remember(TypeError.new(message), Native.refusal(fault, message), false)
      end

      # Timeout ends its block with an exception that is meant to act as a jump.
      def unwinds?(exception) = defined?(::Timeout::ExitException) && ::Timeout::ExitException === exception

      # A file may end early with `return`, which `eval` does not allow.
      def top_level_return?(exception)
        return false unless LocalJumpError === exception && exception.reason == :return

        exception.backtrace_locations.first.base_label.start_with?('<')
      end

      # The type, the message, whether more input could mend it, and the cause.
      def describe(exception)
        message = message_of(exception)
        [Reflection.type_of(exception), message, incomplete?(exception, message), exception.cause]
      end

      # Rows of file, line and function. With `nested`, the frames that still stand are left for a later exit.
      def frames(exception, nested, most)
        locations = record_of(exception)&.locations || exception.backtrace_locations
        rows = locations ? rows_of(nested ? unwound(locations) : locations, most) : parse(exception.backtrace)
        rows = parse([text(exception.message)]) + rows if SyntaxError === exception && !ORIGINS.key?(exception)
        rows.first(most)
      end

      private

      # A copy of an exception has the original's, which is not its own.
      def record_of(exception)
        record = ORIGINS[exception] || Native.kept_origin(exception)
        record if record&.exception_id == exception.__id__
      end

      def text(object) = DisplayText.of(object.to_s).encode(Encoding::UTF_8, invalid: :replace, undef: :replace).scrub

      def message_of(exception)
        text(exception.message)
      rescue StandardError
        Reflection.type_of(exception)
      end

      def incomplete?(exception, message)
        return false unless SyntaxError === exception && rows_of(unwound(exception.backtrace_locations || []), 1).empty?

        complaints = message.gsub(/\e\[[\d;]*m/, '').scan(COMPLAINT).flatten
        complaints.any?(RAN_OUT) && complaints.none?(STRAY_TOKEN)
      end

      def unwound(locations)
        standing = caller_locations
        shared = (1..[standing.size, locations.size].min).take_while do |depth|
          standing[-depth].lineno == locations[-depth].lineno && standing[-depth].path == locations[-depth].path
        end
        locations[0, locations.size - shared.size]
      end

      def rows_of(locations, most)
        locations.each_with_object([]) do |location, rows|
          break rows if rows.size == most
          next if glue?(location)

          rows << [location.path, location.lineno, function_of(location)]
        end
      end

      def function_of(location) = location.label.to_s.sub('<top (required)>', '<main>').sub(/\b(?<!:)Object#/, '')

      def glue?(location)
        path = location.path
        return true if path.nil? || location.lineno.zero? || path.start_with?(GLUE_FOLDER, '<internal:')

        location.label&.start_with?('Koine::')
      end

      def parse(lines)
        matches = Array(lines).filter_map { BACKTRACE_LINE.match(text(it)) }
        matches.map { [it[:file], it[:line].to_i, it[:function].to_s] }
      end
    end
  end
end
