# frozen_string_literal: true

module Koine
  # Another language's decimal or fraction. With a BigDecimal or a Rational it becomes Ruby's own.
  class ExactNumber < Instance
    %i[+ - * / % div divmod < <= > >= == != <=>].each do |operator|
      define_method(operator) do |other|
        next super(other) unless ExactNumbers.own?(other)

        right, left = ExactNumbers.pair(other, self)
        left.public_send(operator, right)
      end
    end

    def coerce(number) = ExactNumbers.own?(number) ? ExactNumbers.pair(number, self) : super
    def to_r = ExactNumbers.fraction_from(__try__(:exact_number) { __absent__(:to_r) }).to_r

    def to_d(*precision)
      require 'bigdecimal'
      parts = __try__(:exact_number) { __absent__(:to_d) }
      String === parts ? ExactNumbers.decimal_from(parts) : BigDecimal(Rational(*parts), *precision)
    end
  end
end
