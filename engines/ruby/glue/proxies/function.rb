# frozen_string_literal: true

module Koine
  # C++ defines `call` and `new`.
  module Callable
    # Ruby's names for each kind of parameter, where it is required and where it is not.
    KINDS = { 'positional' => %i[req opt], 'either' => %i[req opt], 'rest' => %i[rest], 'keyword' => %i[keyreq key],
              'keyword_rest' => %i[keyrest], 'block' => %i[block] }.freeze
    private_constant :KINDS

    def to_proc = ForeignBlock.for(self)
    def ===(other) = __try__(:instance_check, other) { Native.class?(self) ? false : call(other) }
    def >>(other) = __try__(:shift_right, other) { to_proc >> other }
    def <<(other) = __try__(:shift_left, other) { to_proc << other }
    def curry(count = arity.negative? ? -arity - 1 : arity) = to_proc.curry(count)

    def name(...) = __claims__(:name) ? method_missing(:name, ...) : __try__(:signature) { {} }['name']

    def parameters(...)
      return method_missing(:parameters, ...) if __own_member__(:parameters)

      __parameters__
    end

    def arity(...)
      return method_missing(:arity, ...) if __own_member__(:arity)

      kinds = __parameters__.map(&:first)
      required = kinds.count(:req) + (kinds.include?(:keyreq) ? 1 : 0)
      optional = kinds.include?(:keyreq) ? %i[opt rest] : %i[opt rest key keyrest]
      kinds.intersect?(optional) ? -required - 1 : required
    end

    private

    # Those of another process's Method would lose their Symbols on the way.
    def __own_member__(name) = !(Native.function?(self) && Native.language(self) == 'ruby') && __claims__(name)

    def __parameters__
      rows = __try__(:signature) { {} }['parameters'] or return [[:rest]]
      rows.map { [KINDS.fetch(it['kind'])[it['required'] ? 0 : -1], it['name'].to_sym] }
    end
  end

  # A function as a block. Libraries ask a block's arity, to choose between yielding to it and `instance_exec`.
  class ForeignBlock < Proc
    def self.for(function) = new { |*arguments, **keywords, &block| function.call(*arguments, **keywords, &block) }

    def arity = function.respond_to?(:arity) ? function.arity : super
    def parameters(...) = function.respond_to?(:parameters) ? function.parameters : super

    private

    def function = binding.local_variable_get(:function)
  end

  class Function < Instance
    include Callable
  end

  class CallableCollection < Collection
    include Callable
  end
end
