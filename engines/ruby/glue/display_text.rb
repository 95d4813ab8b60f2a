# frozen_string_literal: true

module Koine
  # Ruby marks some of its display texts as binary, and those would leave it as bytes.
  module DisplayText
    BINARY_BY_DEFAULT = { Kernel => %i[inspect to_s], Struct => %i[inspect to_s], Data => %i[inspect to_s],
                          Exception => %i[inspect full_message], Module => %i[inspect to_s],
                          TOPLEVEL_BINDING.receiver.singleton_class => %i[inspect to_s] }.freeze
    ORIGINALS = []

    # By `def`, since a backtrace would show the frame of a `define_method` as a second one of its caller.
    def self.install
      BINARY_BY_DEFAULT.each do |owner, names|
        names.each do |name|
          ORIGINALS << owner.instance_method(name)
          given = ORIGINALS.last.arity.zero? ? '' : '...'
          call = "::Koine::DisplayText::ORIGINALS[#{ORIGINALS.size - 1}].bind_call(self, #{given})"
          owner.remove_method(name)
          owner.module_eval("def #{name}(#{given}) = ::Koine::DisplayText.of(#{call})", __FILE__, __LINE__)
        end
      end
      Ractor.make_shareable(ORIGINALS)
    end

    # A library's later replacement stays.
    def self.uninstall
      ORIGINALS.each do |original|
        next unless original.owner.instance_method(original.name).source_location&.first == __FILE__

        original.owner.define_method(original.name, original)
      end
    end

    # Calls a method that gives a picture. `File.read` and a literal mark its bytes as text, which could not leave Ruby.
    CALLER = ->(method, *given, **keywords) { DisplayText.mend(method.call(*given, **keywords)) }

    def self.mend(data, depth = 2)
      return data.valid_encoding? ? data : data.b if String === data
      return data if depth.zero? || Proxy === data
      return data.map { mend(it, depth - 1) } if Array === data

      Hash === data ? data.transform_values { mend(it, depth - 1) } : data
    end

    def self.of(string) = string.encoding == Encoding::BINARY ? string.dup.force_encoding(Encoding::UTF_8) : string
  end
end
