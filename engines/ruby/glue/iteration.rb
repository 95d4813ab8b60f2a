# frozen_string_literal: true

module Koine
  # A place in a Ruby collection, for another language. `advance` gives MISSING at the end.
  class Cursor
    # What `each` returned.
    attr_reader :result

    def close = nil

    # `reply` is one of Relay's outcomes: what the latest `yield` is to give, or to raise.
    def resume(reply)
      reply.unwrap
      advance
    end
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
    Finish = Struct.new(:result)
    NO_REPLY = Relay::Returned.new(nil)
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
        first = await(demands) or return
        first.unwrap
        result = source.each do |*values|
          Native.work_for(nil)
          answers << [values.size > 1 ? values : values.first]
          (await(demands) || break).unwrap
        end
        answers << Finish.new(result)
      rescue Exception => e
        answers << Failure.new(e)
      end

      # A demand carries the reader's Activity, and its reply, or nil to go no further.
      def await(demands)
        activity, reply = demands.pop
        Native.work_for(activity)
        reply
      end
    end

    def initialize(source)
      @source = source
      @demands = Thread::Queue.new
      @answers = Thread::Queue.new
      ObjectSpace.define_finalizer(self, EachCursor.closer(@demands))
    end

    def advance = resume(NO_REPLY)

    def resume(reply)
      reply.unwrap if @ended
      return MISSING if @ended

      # A reader that was interrupted has left its demand behind.
      resumed = @waiting
      demand(reply) unless resumed
      @waiting = true
      answer = @answers.pop
      raise 'this iteration was stopped by an earlier deadline or cancel' if resumed && stopped?(answer)

      @waiting = false
      @ended = !(Array === answer)
      raise answer.exception if Failure === answer

      @result = answer.result if Finish === answer
      @ended ? MISSING : answer.first
    end

    # Waits for the `ensure` blocks of `each`.
    def close
      return if @ended

      @ended = true
      return unless @thread

      demand(nil)
      answer = @answers.pop
      raise answer.exception if Failure === answer && !stopped?(answer)
    end

    private

    def demand(reply)
      @thread ||= EachCursor.start(@source, @demands, @answers)
      @demands << [Native.activity, reply]
    end

    def stopped?(answer) = answer.nil? || (Failure === answer && Stop === answer.exception)
  end

  # For an Enumerator that another language began to read, so that Ruby goes on from the same place.
  module SharedPosition
    EACH = Enumerator.instance_method(:each)

    attr_reader :koine_cursor

    def self.extended(enumerator) = enumerator.rewind

    def koine_peeked? = !@koine_ahead.nil?

    def next
      item = peek
      @koine_ahead = nil
      item
    end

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

      return to_enum(:itself, any: nil).send(:initialize_copy, enumerator) if passes_keywords?(enumerator)

      enumerator.dup.tap { |twin| twin.instance_variables.grep(/\A@koine_/).each { twin.remove_instance_variable(it) } }
    end

    # Ruby copies all of an Enumerator but whether its last argument is keywords, as that of `CSV.foreach` is.
    # Only a call shows that, so the enumerator briefly becomes a copy of one whose method tells.
    def self.passes_keywords?(enumerator)
      return false unless enumerator.instance_of?(Enumerator)

      saved = enumerator.dup
      begin
        enumerator.send(:initialize_copy, to_enum(:keywords?, { any: nil }))
        EACH.bind_call(enumerator) { nil }
      ensure
        enumerator.send(:initialize_copy, saved)
      end
    end

    def self.keywords?(*, **keywords) = keywords.any?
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

      share(iterator)
      iterator.next
    rescue StopIteration
      MISSING
    end

    # Whether it is done, and its item or result.
    def resume(iterator, reply)
      return MISSING unless Cursor === iterator || Enumerator === iterator

      share(iterator) unless Cursor === iterator
      cursor = SharedPosition === iterator && !iterator.koine_peeked? ? iterator.koine_cursor : iterator
      if Cursor === cursor
        item = cursor.resume(reply)
        return MISSING.equal?(item) ? [true, cursor.result] : [false, item]
      end

      value = reply.unwrap
      iterator.feed(value) unless SharedPosition === iterator
      [false, iterator.next]
    rescue StopIteration => e
      [true, e.result]
    end

    def share(enumerator)
      return if SharedPosition === enumerator || enumerator.frozen? || begun_in_ruby?(enumerator)

      enumerator.extend(SharedPosition)
    end

    def close(iterator)
      cursor = SharedPosition === iterator ? iterator.koine_cursor : iterator
      cursor.close if Cursor === cursor || FileOwner.file?(cursor)
    end

    # Ruby tells that an Enumerator has a Fiber only by refusing to copy it.
    def begun_in_ruby?(enumerator)
      !enumerator.dup
    rescue TypeError => e
      e.message.include?('execution context')
    end
  end
end
