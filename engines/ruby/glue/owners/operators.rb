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
        when :slice then slice(object, Subscripts.range_for(operand))
        when :enter then enter(object)
        when :leave then leave(object)
        else apply_for_libraries(object, name, operand)
        end
      end

      private

      def apply_for_libraries(object, name, operand)
        case name
        when :json_value then json_value(object)
        when :path_text then attempt(object, :to_path)
        when :exact_number then ExactNumbers.parts_of(object)
        when :signature then Signatures.describe(object)
        when :description then Descriptions.describe(object)
        when :send then Iteration.resume(object, Relay::Returned.new(operand))
        when :raise then Iteration.resume(object, Relay::Raised.new(Errors.thrown(operand)))
        when *FileOwner::OPERATORS then FileOwner.file?(object) ? FileOwner.public_send(name, object, operand) : MISSING
        when :lineage then Subclassing.lineage(Class === object ? object : class_of(object))
        when :derive then Class === object ? Counterpart.derive(object, operand) : MISSING
        when :base_member then Counterpart === object ? Counterpart.base_member(object, operand) : MISSING
        else MISSING
        end
      end

      def json_value(object)
        return ExactNumbers.decimal_text(object) if ExactNumbers.decimal?(object)
        return object.iso8601(decimals_for(object.subsec)) if Time === object
        return object.iso8601(decimals_for(object.sec_fraction)) if defined?(::DateTime) && ::DateTime === object
        return object.iso8601 if defined?(::Date) && ::Date === object

        Numeric === object || Pathname === object || (defined?(::URI) && ::URI === object) ? object.to_s : MISSING
      end

      def decimals_for(fraction) = [0, 3, 6].find { (fraction * (10**it)).denominator == 1 } || 9

      def attempt(object, name, *operands) = answers?(object, name) ? invoke(object, name, *operands) : MISSING

      def binary(object, name, operand, reflected)
        object, operand = ExactNumbers.pair(object, operand) if ExactNumber === operand && ExactNumbers.own?(object)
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

      def slice(object, range)
        answers?(object, :slice) ? object.slice(range) || [] : ObjectOwner.get(object, range, :item)
      end

      def enter(object)
        return object.lock if Thread::Mutex === object
        return object.tap(&:enter) if Monitor === object

        answers?(object, :close) ? object : MISSING
      end

      def leave(object)
        case object
        when Thread::Mutex then object.unlock
        when Monitor then object.exit
        else answers?(object, :close) ? object.close : (return MISSING)
        end
        false
      end
    end
  end
end
