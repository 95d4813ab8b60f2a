# frozen_string_literal: true

module Koine
  # Several keys, and the [start, stop, step] of a slice in Python's sense. Each leaves Ruby in that form.
  TupleMarker = Struct.new(:keys)
  SliceMarker = Struct.new(:bounds)

  # Between Ruby's keys and Ranges, and other languages' tuples and slices.
  module Subscripts
    module_function

    def range?(key) = Range === key || Enumerator::ArithmeticSequence === key
    def key_for(key) = range?(key) ? SliceMarker.new(bounds_of(key)) : key
    def tuple_for(keys) = TupleMarker.new(keys.map { key_for(it) })

    def bounds_of(range)
      step = range.step unless Range === range
      stop = range.end
      return [range.begin, stop, step] if range.exclude_end? || !(Integer === stop)

      [range.begin, step&.negative? ? stop.nonzero?&.pred : (stop + 1).nonzero?, step]
    end

    def range_for((start, stop, step))
      return Range.new(start || (0 if stop.nil? || Numeric === stop), stop, true) if step.nil? || step == 1
      return Range.new(start || 0, stop, true).step(step) unless step.negative?

      # Going backwards, Array#[] leaves out the wrong end of an exclusive Range.
      (stop == -1 ? 0...0 : (start || -1)..stop&.succ).step(step)
    end

    # The arguments for a subscript `method`, which takes `others` more. One that has room for one key gets an Array.
    def arguments_for(key, method, others = 0)
      return [key] unless TupleMarker === key

      method.arity == others + 1 ? [key.keys] : key.keys
    end
  end

  # For an Array that has named members too, as a match of JavaScript's regular expressions has.
  module Match
    def groups = self['groups']

    def [](key, *)
      String === key || Symbol === key ? Native.named_members(self)[key.to_s] : super
    end
  end
end
