# frozen_string_literal: true

module Koine
  module Iterable
    include Enumerable

    def each
      return __enumerator__(:each) unless block_given?

      iterator = Native.iterate(self)
      until MISSING.equal?(item = Native.next(iterator))
        yield item
      end
      self
    ensure
      # An iterator that the script holds may be read further.
      Native.close(iterator) if iterator && !MISSING.equal?(item) && !equal?(iterator)
    end

    def include?(item) = __try__(:contains, item) { super }
  end

  # An iterable with methods of its own, such as a data frame, whose `sum` is the owner's.
  class Collection < Instance
    include Iterable
    give_way names_of(Enumerable) + [:each]
  end

  class Iterator < Instance
    include Iterable
    give_way names_of(Enumerable)

    # A generator's `yield` gives `value`.
    def next(value = MISSING)
      return __resume__(:send, value) { self.next } unless MISSING.equal?(value)

      item = Native.next(self)
      MISSING.equal?(item) ? __stop__(nil) : item
    end

    def send(*arguments, **keywords, &)
      is_owners = Native.language(self) == 'ruby' ? Native.keys(self).include?('send') : __claims__(:send)
      return super if is_owners || arguments.size != 1 || Symbol === arguments.first

      __resume__(:send, arguments.first) { super }
    end

    # Raises in a generator, at its `yield`.
    def throw(error, *message)
      error = error.exception(*message) if Class === error || (Exception === error && message.any?)
      error = error.value if ForeignError === error && !error.value.nil?
      __resume__(:raise, error) { method_missing(:throw, error, *message) }
    end

    def size = Native.has?(self, :size, :member) ? method_missing(:size) : __try__(:length) { nil }
    def close = Native.has?(self, :close, :member) ? method_missing(:close) : Native.close(self)

    private

    # Enumerable wins over what all the iterators of a language have, such as JavaScript's `map` and `take`.
    def __claims__(name)
      return super unless Enumerable.method_defined?(name)

      case Native.language(self)
      when 'ruby' then false
      when 'js' then super && !__built_in__(Native.get(self, name, :member))
      else super
      end
    end

    def __built_in__(member) = Function === member && Native.operate(member, :signature, nil, false)['parameters'].nil?

    def __resume__(operation, operand)
      done, value = __try__(operation, operand) { return yield }
      done ? __stop__(value) : value
    end

    def __stop__(result)
      ending = StopIteration.new('iteration reached an end')
      ending.define_singleton_method(:result) { result } unless result.nil?
      raise ending
    end
  end
end
