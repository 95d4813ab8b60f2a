# frozen_string_literal: true

module Koine
  # The operators of kobject.h on Ruby objects. Each gives MISSING where the object has no such operation.
  module Operators
    extend Reflection

    BINARY = { add: :+, subtract: :-, multiply: :*, divide: :/, floor_divide: :div, modulo: :%, power: :**,
               shift_left: :<<, shift_right: :>>, bit_and: :&, bit_or: :|, bit_xor: :^,
               less: :<, less_equal: :<=, greater: :>, greater_equal: :>= }.freeze
    UNARY = { negate: :-@, positive: :+@, invert: :~, absolute: :abs, to_integer: :to_i, to_real: :to_f }.freeze
    MIRRORED = { less: :greater, less_equal: :greater_equal, greater: :less, greater_equal: :less_equal }.freeze

    class << self
      def apply(object, name, operand, reflected)
        return binary(object, name, operand, reflected) if BINARY.key?(name)
        return attempt(object, UNARY[name]) if UNARY.key?(name)

        case name
        when :equal then object == operand
        when :not_equal then object != operand
        when :contains then contains(object, operand)
        when :instance_check then Module === object ? object === operand : MISSING
        when :length then length(object)
        when :truth then Array === object || Hash === object || Set === object ? !object.empty? : true
        when :hash then answers?(object, :hash) ? object.hash : object.__id__
        when :to_text then attempt(object, :to_s)
        when :slice then slice(object, *operand)
        when :enter then enter(object)
        when :leave then leave(object)
        else MISSING
        end
      end

      private

      def attempt(object, name, *operands) = answers?(object, name) ? invoke(object, name, *operands) : MISSING

      def binary(object, name, operand, reflected)
        return attempt(object, BINARY[name], operand) unless reflected
        return attempt(object, BINARY[MIRRORED[name]], operand) if MIRRORED.key?(name)
        return MISSING unless Numeric === operand && answers?(object, :coerce)

        left, right = object.coerce(operand)
        attempt(left, BINARY[name], right)
      end

      def contains(object, item)
        return MapOwner.has?(object, item, :item) if Hash === object

        Module === object || !answers?(object, :include?) ? MISSING : !!object.include?(item)
      end

      def length(object)
        size = attempt(object, answers?(object, :length) ? :length : :size)
        Integer === size ? size : MISSING
      end

      def slice(object, start, stop, step)
        return MISSING unless (step.nil? || step == 1) && answers?(object, :slice)

        object.slice((start || 0)...stop) || []
      end

      def enter(object)
        return object.lock if Thread::Mutex === object

        answers?(object, :close) ? object : MISSING
      end

      def leave(object)
        Thread::Mutex === object ? object.unlock : object.close
        false
      end
    end
  end
end
