# frozen_string_literal: true

module Koine
  # Lets BigDecimal and Rational meet other languages' decimals and fractions.
  module ExactNumbers
    # Past this, a decimal is written with an exponent.
    MOST_ZEROS = 100
    NOT_FINITE = { 'Infinity' => Float::INFINITY, '-Infinity' => -Float::INFINITY }.freeze

    class << self
      def decimal?(object) = defined?(::BigDecimal) ? ::BigDecimal === object : false
      def own?(object) = Rational === object || decimal?(object)
      def decimal_text(number) = number.exponent.abs > MOST_ZEROS ? number.to_s : number.to_s('F')

      def parts_of(number)
        return [number.numerator, number.denominator] if Rational === number

        decimal?(number) ? decimal_text(number).delete_suffix('.0') : MISSING
      end

      # Ruby's number and a foreign one, both in a type that holds each exactly.
      def pair(own, foreign)
        parts = Native.operate(foreign, :exact_number, nil, false)
        return [own, decimal_from(parts)] if decimal?(own) && String === parts

        [own.finite? ? own.to_r : own.to_f, fraction_from(parts)]
      end

      def decimal_from(text) = BigDecimal(text.include?('NaN') ? 'NaN' : text)

      # A Float where no fraction will do.
      def fraction_from(parts)
        return Rational(*parts) unless String === parts

        parts.include?('NaN') ? Float::NAN : NOT_FINITE.fetch(parts) { Rational(parts) }
      end
    end
  end
end
