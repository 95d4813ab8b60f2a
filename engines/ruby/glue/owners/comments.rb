# frozen_string_literal: true

module Koine
  # Finds the comment above a definition.
  module Comments
    COMMENT = /\A\s*#(?!!|\s*(?:frozen_string_literal|(?:en)?coding):)#* ?(.*)/
    METHOD = /\A\s*(?:\w+\s+)*(?:def|define_method|attr_\w+)\b/
    PROC = /\A\s*[\w@$.:]+\s*=\s*(?:->|lambda|proc|Proc)/
    DOCUMENTED = /^\s*#.*\n.*(?:\b(?:def|define_method|class|lambda|proc|Proc)\b|->)/
    WITH_DEFAULTS = /\bdef [^\s(]+(?:\([^)]*| [*\w][^\n;]*)[=:]/

    @keepers = 0

    class << self
      # Has Ruby keep the lines of `code`, which this thread is about to compile, and of no file that it then loads.
      # Gives what `stop_keeping` takes.
      def keep(code)
        return if !tells_more?(code) || (@keepers.zero? && RubyVM.keep_script_lines)

        @keepers += 1
        RubyVM.keep_script_lines = true
        TracePoint.new(:script_compiled) { stop_keeping(it) }.tap { it.enable(target_thread: Thread.current) }
      end

      def stop_keeping(trace)
        RubyVM.keep_script_lines = false if trace.disable && (@keepers -= 1).zero?
      end

      def of_function(function)
        file, line = function.source_location
        lines = kept_lines(function) || lines_in(file, line)
        above(lines, line - 1) if lines && (Proc === function ? PROC : METHOD).match?(lines[line - 1]&.scrub)
      end

      # A class may be opened in many places, and the first comment counts.
      def of_class(type)
        name = Reflection.name_of(type) or return
        word = Regexp.escape(name[/[^:]*\z/])
        heading = /\A\s*(?:class\s+(?:[\w:]*::)?#{word}(?![\w:])|#{word}\s*=)/
        comments = sources_of(type, name).lazy.filter_map do |lines|
          index = lines.index { heading.match?(it.scrub) }
          above(lines, index) if index
        end
        comments.first
      end

      def source_of(function)
        file, = function.source_location
        kept_lines(function)&.join || (File.read(file) if file && File.file?(file))
      end

      private

      def tells_more?(code)
        (code.include?('#') && DOCUMENTED.match?(code.scrub)) || (code.include?('def ') && WITH_DEFAULTS.match?(code.scrub))
      end

      def kept_lines(code) = RubyVM::InstructionSequence.of(code)&.script_lines
      def lines_in(file, count) = (File.foreach(file).first(count) if file && count.positive? && File.file?(file))

      # Evaluated code is within reach only through the methods that it defined.
      def sources_of(type, name)
        methods = [type, Reflection.singleton_of(type)].flat_map do |holder|
          Reflection.instance_method_names(holder, inherit: false).map { Reflection.instance_method_of(holder, it) }
        end
        places = [place_of(type, name), *methods.map(&:source_location)].compact.reject(&:empty?).uniq(&:first)
        methods.filter_map { kept_lines(it) }.uniq(&:__id__).lazy + places.lazy.filter_map { lines_in(it[0], it[1]) }
      end

      def place_of(type, name)
        return unless Reflection.constant_name?(name[/\A[^:]*/]) && Object.const_defined?(name)

        Object.const_source_location(name) if type.equal?(Object.const_get(name))
      end

      def above(lines, index)
        texts = lines.first(index).reverse_each.lazy.map { COMMENT.match(it.scrub)&.[](1) }.take_while(&:itself).to_a
        texts.reverse.map(&:rstrip).join("\n").strip.then { it unless it.empty? }
      end
    end
  end
end
