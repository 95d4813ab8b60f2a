# frozen_string_literal: true

module Koine
  # `$stdout`, `$stderr` and `$0`. What a script assigns to a stream holds for its own request and that one's threads.
  module Variables
    STREAMS = { '$stdout': STDOUT, '$>': STDOUT, '$stderr': STDERR }.freeze

    class << self
      def read(name)
        stream = STREAMS[name] or return Native.current_scope&.program || Scope::UNNAMED_FILE
        Native.redirections(false)&.[](stream) || stream
      end

      def write(name, value)
        stream = STREAMS[name] or return Native.current_scope&.program = String.new(value)
        raise TypeError, "#{name} must have write method, #{value.class} given" unless value.respond_to?(:write)

        Native.redirections(true)[stream] = value
      end
    end
  end

  # Sends what Ruby prints to the request that caused it.
  module Streams
    # What Ruby's own C code takes for `$stdout` or `$stderr`.
    class Router
      def initialize(variable) = @variable = variable
      def puts(...) = target.then { it.respond_to?(:puts) ? it.puts(...) : super(...) }
      def putc(...) = target.putc(...)
      def flush = self
      def tty? = false

      def write(*texts)
        return target.write(*texts) if texts.size == 1 || Reflection.any_method_of(target, :write).arity != 1

        texts.map { target.write(it) }.grep(Integer).sum
      end

      private

      def target = Variables.read(@variable)
    end

    # No script can close the standard streams, which all workspaces share.
    module Unclosable
      %i[close close_read close_write].each { |name| define_method(name) { Native.forked? ? super() : nil } }
      def reopen(...) = Native.forked? ? super(...) : self
    end

    # For STDOUT, STDERR and their duplicates, which stay real IO objects so that child processes can be given them.
    module Attributed
      def write(*objects)
        return super if Native.forked?

        reopened = Native.redirections(false)&.[](@koine_stream)
        return reopened.write(*objects) if reopened

        Native.write(@koine_stream == :err, objects.size == 1 ? "#{objects.first}" : objects.map { "#{it}".b }.join)
      end

      def syswrite(object) = write(object)
      def write_nonblock(object, **) = write(object)
      def tty? = Native.isolated? && super
      alias isatty tty?
      def dup = Streams.attribute(super, @koine_stream)

      def reopen(target, mode = 'w', **options)
        return super if Native.forked?

        sink = target.respond_to?(:to_io) ? target.to_io.dup : File.open(target, mode, **options)
        sink.sync = true
        own = Attributed === sink && sink.instance_variable_get(:@koine_stream) == @koine_stream
        Native.redirections(true)[@koine_stream] = (sink unless own)
        # Child processes write to the descriptor, which a script does not have to itself in the common process.
        IO.for_fd(fileno, 'w', autoclose: false).reopen(sink) if Native.private?
        self
      end
    end

    def self.attribute(io, stream)
      io.instance_variable_set(:@koine_stream, stream)
      io.sync = true
      io.tap { Unseen.behind(it.singleton_class, Attributed) }
    end

    def self.install
      [STDIN, STDOUT, STDERR].each { Unseen.behind(it.singleton_class, Unclosable) }
      attribute(STDOUT, :out)
      attribute(STDERR, :err)
      $stdout = Router.new(:$stdout)
      $stderr = Router.new(:$stderr)
    end

    # Follows `Unseen.withdraw`.
    def self.uninstall
      Native.give_back_streams
      $stdout = STDOUT
      $stderr = STDERR
      STDOUT.sync = false
      [STDOUT, STDERR].each { it.remove_instance_variable(:@koine_stream) }
      [STDIN, STDOUT, STDERR].each do |io|
        Native.change_class(io, IO) if io.singleton_methods.empty?
        Native.notice_terminal(io)
      end
    end
  end
end
