# frozen_string_literal: true

module Koine
  # What a Ruby function or class takes, for other languages.
  module Signatures
    extend Reflection

    KINDS = { req: 'positional', opt: 'positional', rest: 'rest', keyreq: 'keyword', key: 'keyword',
              keyrest: 'keyword_rest', block: 'block' }.freeze
    UNNAMED = { '*': :args, '**': :kwargs, '&': :block }.freeze
    UNKNOWN = [[:rest]].freeze

    class << self
      def describe(callee)
        function = function_of(callee)
        return MISSING unless function

        parameters = parameters_of(callee, function)
        doc = Class === callee ? Comments.of_class(callee) : Comments.of_function(function)
        { name: name_for(callee), doc:, parameters: (rows_for(parameters) unless parameters == UNKNOWN) }
      end

      # The most positional arguments, or nil for any number, and whether there are keywords besides.
      # For `&:name` that depends on the first argument, so this gives the name.
      def capacity(callee)
        message = message_of(callee) and return message

        function = function_of(callee) unless Proc === callee && !callee.lambda?
        kinds = (function ? parameters_of(callee, function) : UNKNOWN).map(&:first)
        most = kinds.count(:req) + kinds.count(:opt) unless kinds.include?(:rest)
        [most, kinds.intersect?(%i[keyreq key keyrest])]
      end

      def capacity_of_message(name, receiver)
        method = method_of(receiver, name) or return [nil, false]
        most, takes_keywords = capacity(method)
        [most&.succ, takes_keywords]
      end

      def refuse_literal(given, most)
        raise ArgumentError, "wrong number of arguments (given #{given}, expected at most #{most}); " \
                             'to pass an object as keywords, write koine.kwargs({...})'
      end

      def function_of(callee)
        return callee if Proc === callee || Method === callee
        return method_of(callee, :call) unless Class === callee

        callee = callee.superclass if Counterpart.class?(callee)
        maker = method_of(callee, :new)
        maker && (maker.source_location ? maker : instance_method_of(callee, :initialize))
      end

      private

      def message_of(callee)
        callee.inspect[/\(&:(.+)\) \(lambda\)>\z/, 1]&.to_sym if Proc === callee && callee.source_location.nil?
      end

      def parameters_of(callee, function)
        return function.parameters(lambda: true) if Proc === function
        return function.parameters unless Class === callee && function.source_location.nil?
        return function.parameters unless (callee < Struct || callee < Data) && answers?(callee, :members)

        kind = callee < Data ? :req : (callee.keyword_init? ? :key : :opt)
        callee.members.map { [kind, it] }
      end

      def name_for(callee)
        case callee
        when Class then name_of(callee) || ''
        when Method, MissingMethod then callee.name
        else Proc === callee ? '' : type_of(callee)
        end
      end

      def rows_for(parameters)
        parameters.select { KINDS.key?(it.first) }.map.with_index(1) do |(kind, name), place|
          name = UNNAMED.fetch(name, name) || (kind == :rest ? :args : "arg#{place}")
          { name:, required: kind == :req || kind == :keyreq, kind: KINDS[kind] }
        end
      end
    end
  end
end
