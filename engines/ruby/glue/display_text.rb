# frozen_string_literal: true

module Koine
  # Ruby marks some of its display texts as binary, and those would leave it as bytes.
  module DisplayText
    BINARY_BY_DEFAULT = { Kernel => %i[inspect to_s], Struct => %i[inspect to_s], Data => %i[inspect to_s],
                          Exception => %i[inspect full_message], Module => %i[inspect to_s] }.freeze

    def self.install
      BINARY_BY_DEFAULT.each do |owner, names|
        names.each do |name|
          original = owner.instance_method(name)
          owner.remove_method(name)
          owner.define_method(name) { |**options| DisplayText.of(original.bind_call(self, **options)) }
        end
      end
    end

    def self.of(string) = string.encoding == Encoding::BINARY ? string.dup.force_encoding(Encoding::UTF_8) : string
  end
end
