# frozen_string_literal: true

module Koine
  # A place in a Ruby collection, for another language. `advance` gives MISSING at the end.
  class Cursor
    def close = nil
  end

  # Over an Array, whose edits it sees.
  class IndexCursor < Cursor
    def initialize(items)
      @items = items
      @index = -1
    end

    def advance = (@index += 1) < @items.size ? @items[@index] : MISSING
  end

  class RangeCursor < Cursor
    def initialize(range)
      @range = range
      @number = range.begin - 1
    end

    def advance = @range.cover?(@number += 1) ? @number : MISSING
  end

  # Over anything with `each`, which runs on a thread of its own: a Fiber could be resumed only by the thread that
  # started it, and other languages move between threads as they await.
  class EachCursor < Cursor
    Failure = Struct.new(:exception)
    FEWEST_BEFORE_COLLECTING = 64

    @running = 0
    @collect_at = FEWEST_BEFORE_COLLECTING

    class << self
      # Nothing here may hold the cursor, whose collection ends the thread.
      def start(source, demands, answers)
        collect_abandoned if @running >= @collect_at
        @running += 1
        Threads.detached do
          produce(source, demands, answers)
        ensure
          @running -= 1
          answers.close
        end
      end

      def closer(demands) = proc { demands.close }

      private

      def collect_abandoned
        GC.start
        Thread.pass
        @collect_at = @running + FEWEST_BEFORE_COLLECTING
      end

      def produce(source, demands, answers)
        return unless await(demands)

        source.each do |*values|
          Native.work_for(nil)
          answers << [values.size > 1 ? values : values.first]
          break unless await(demands)
        end
      rescue Exception => e
        answers << Failure.new(e)
      end

      # A demand carries the reader's Activity, and says whether to go on.
      def await(demands)
        activity, wanted = demands.pop
        Native.work_for(activity)
        wanted
      end
    end

    def initialize(source)
      @source = source
      @demands = Thread::Queue.new
      @answers = Thread::Queue.new
      ObjectSpace.define_finalizer(self, EachCursor.closer(@demands))
    end

    def advance = ask(true)

    # Waits for the `ensure` blocks of `each`.
    def close
      ask(false) if @thread
      @answers.close
    end

    private

    def ask(wanted)
      return MISSING if @answers.closed? && @answers.empty?

      @thread ||= EachCursor.start(@source, @demands, @answers)
      @demands << [Native.activity, wanted]
      answer = @answers.pop
      raise answer.exception if Failure === answer

      answer ? answer.first : MISSING
    end
  end

  module Iteration
    module_function

    def over(source)
      return source if Cursor === source

      owner = Reflection.any_method_of(source, :each).owner
      return IndexCursor.new(source) if owner == Array
      return IndexCursor.new(source.to_a) if [Hash, Set, Struct].include?(owner)
      return RangeCursor.new(source) if owner == Range && Integer === source.begin

      EachCursor.new(source)
    end

    def advance(iterator)
      return iterator.advance if Cursor === iterator

      begin
        iterator.next
      rescue StopIteration
        MISSING
      end
    end

    def close(iterator) = (iterator.close if Cursor === iterator)
  end
end
