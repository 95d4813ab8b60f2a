# frozen_string_literal: true

module Koine
  # The default values of a function's parameters, where its source has them as literals that JSON can hold.
  # Prism would have to be required, and would then take that name from every workspace.
  module Defaults
    DEFINITIONS = %i[DEFN DEFS LAMBDA ITER].freeze
    CONSTANTS = { NIL: nil, TRUE: true, FALSE: false, ZLIST: [].freeze }.freeze

    class << self
      def of(function)
        return {} unless function.parameters.any? { |kind, _| kind == :opt || kind == :key }

        source = Comments.source_of(function) or return {}
        found = nodes(RubyVM::AbstractSyntaxTree.parse(source)).select { defines?(it, function) }
        found.size == 1 ? assignments(found.first.children.last.children[1]) : {}
      rescue SyntaxError, EncodingError
        {}
      end

      private

      def node?(part) = RubyVM::AbstractSyntaxTree::Node === part

      def nodes(root)
        found = [root]
        found.each { found.concat(it.children.select { |child| node?(child) }) }
      end

      def defines?(node, function)
        return false unless DEFINITIONS.include?(node.type) && node.first_lineno == function.source_location[1]

        Proc === function ? !node.type.start_with?('DEF') : node.children[-2] == function.original_name
      end

      def assignments(parameters)
        return {} unless parameters

        nodes(parameters).select { it.type == :OPT_ARG || it.type == :KW_ARG }.filter_map do |parameter|
          name, value = parameter.children.first.children
          catch(:no_literal) { [name, literal(value)] } if node?(value)
        end.to_h
      end

      def literal(node)
        first = node.children.first
        case node.type
        when *CONSTANTS.keys then CONSTANTS[node.type]
        when :SYM then first
        when :INTEGER then first.abs < 2**53 ? first : throw(:no_literal)
        when :FLOAT then first.finite? ? first : throw(:no_literal)
        when :STR then first.valid_encoding? ? first : throw(:no_literal)
        when :LIST then node.children[...-1].map { it ? literal(it) : throw(:no_literal) }
        when :HASH then first ? literal(first).each_slice(2).to_h { |key, value| [key.to_s, value] } : {}
        else throw :no_literal
        end
      end
    end
  end
end
