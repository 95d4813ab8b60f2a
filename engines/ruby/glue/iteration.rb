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
    # The demands of each cursor that has a thread, until it is closed or collected.
    OPEN = Set.new.compare_by_identity

    @collect_at = FEWEST_BEFORE_COLLECTING

    class << self
      # Nothing here may hold the cursor, whose collection ends the thread.
      def start(source, demands, answers)
        collect_abandoned if OPEN.size >= @collect_at
        OPEN << demands
        Threads.detached do
          produce(source, demands, answers)
        ensure
          OPEN.delete(demands)
          answers.close
        end
      end

      def closer(demands) = proc { OPEN.delete(demands.close) }

      private

      def collect_abandoned
        GC.start
        @collect_at = OPEN.size + [OPEN.size / 2, FEWEST_BEFORE_COLLECTING].max
      end

      def produce(source, demands, answers)
        return unless await(demands)

        source.each do |*values|
          Native.work_for(nil)
          answers << [values.size > 1 ? values : values.first]
          break unless await(demands)
        end
        answers << :done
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

    def advance
      return MISSING if @ended

      # A reader that was interrupted has left its demand behind.
      resumed = @waiting
      demand(true) unless resumed
      @waiting = true
      answer = @answers.pop
      raise 'this iteration was stopped by an earlier deadline or cancel' if resumed && stopped?(answer)

      @waiting = false
      @ended = !(Array === answer)
      raise answer.exception if Failure === answer

      @ended ? MISSING : answer.first
    end

    # Waits for the `ensure` blocks of `each`.
    def close
      return if @ended

      @ended = true
      return unless @thread

      demand(false)
      answer = @answers.pop
      raise answer.exception if Failure === answer && !stopped?(answer)
    end

    private

    def demand(wanted)
      @thread ||= EachCursor.start(@source, @demands, @answers)
      @demands << [Native.activity, wanted]
    end

    def stopped?(answer) = answer.nil? || (Failure === answer && Stop === answer.exception)
  end

  # For an Enumerator that another language began to read, so that Ruby goes on from the same place.
  module SharedPosition
    attr_reader :koine_cursor

    def self.extended(enumerator) = enumerator.rewind

    def next = peek.tap { @koine_ahead = nil }

    def peek
      item = (@koine_ahead ||= [@koine_cursor.advance]).first
      MISSING.equal?(item) ? raise(StopIteration, 'iteration reached an end') : item
    end

    def rewind
      @koine_cursor&.close
      @koine_cursor = EachCursor.new(SharedPosition.twin_of(self))
      @koine_ahead = nil
      self
    end

    # The cursor's thread must not keep the enumerator itself alive.
    def self.twin_of(enumerator)
      if Enumerator::ArithmeticSequence === enumerator
        return Range.new(enumerator.begin, enumerator.end, enumerator.exclude_end?).step(enumerator.step)
      end

      enumerator.dup.tap { |twin| twin.instance_variables.grep(/\A@koine_/).each { twin.remove_instance_variable(it) } }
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

      iterator.extend(SharedPosition) unless SharedPosition === iterator || iterator.frozen? || begun_in_ruby?(iterator)
      iterator.next
    rescue StopIteration
      MISSING
    end

    def close(iterator)
      cursor = SharedPosition === iterator ? iterator.koine_cursor : iterator
      cursor.close if Cursor === cursor
    end

    # Ruby tells that an Enumerator has a Fiber only by refusing to copy it.
    def begun_in_ruby?(enumerator)
      !enumerator.dup
    rescue TypeError => e
      e.message.include?('execution context')
    end
  end
end
