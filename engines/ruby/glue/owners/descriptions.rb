# frozen_string_literal: true

module Koine
  # A signature, with schemas from the YARD tags in its comment.
  module Descriptions
    TAG = /^@(param|return|option)\b(.*(?:\n[ \t]+.*)*)\n?/
    TYPES = /\[(?<types>[^\]]*)\]/
    NAME = /[*&:]*(?<name>[[:word:]]+):?/
    TEXT = /\s*(?<text>.*)/m
    # The types may stand before the name or after it.
    FORMS = { 'param' => /\A\s*(?:#{TYPES}\s*#{NAME}|#{NAME}\s*#{TYPES}?)#{TEXT}/,
              'return' => /\A\s*#{TYPES}?#{TEXT}/,
              'option' => /\A\s*(?<owner>[[:word:]]+)\s*#{TYPES}?\s*#{NAME}(?:\s*\([^)]*\))?#{TEXT}/ }.freeze

    class << self
      def describe(callee)
        described = Signatures.describe(callee)
        return described if MISSING.equal?(described)

        function = Signatures.function_of(callee)
        comments = [described[:doc], (Comments.of_function(function) if Class === callee)].compact
        tags = tags_in(comments.join("\n"))
        defaults = Defaults.of(function)
        described[:parameters]&.each { it[:schema] = parameter(it, tags).merge(default_of(it, defaults)) }
        returns = result(tags['return']) unless Class === callee
        described.merge(doc: comments.map { it.gsub(TAG, '').strip }.find { !it.empty? }, returns:)
      end

      private

      def tags_in(comment)
        found = FORMS.transform_values { [] }
        comment.scan(TAG) { |kind, rest| FORMS[kind].match(rest) { found[kind] << it } }
        found
      end

      def default_of(row, defaults) = defaults.key?(row[:name]) ? { default: defaults[row[:name]] } : {}

      def noted(schema, tag)
        text = tag && tag[:text].split.join(' ').delete_prefix('- ')
        text.nil? || text.empty? ? schema : schema.merge(description: text)
      end

      def parameter(row, tags)
        tag = tags['param'].find { it[:name] == row[:name].to_s }
        schema = YardTypes.schema_for(tag&.[](:types))
        # YARD gives the type of the whole Array or Hash, and a description that of one item.
        return noted(schema[:type] == 'array' ? schema.fetch(:items, {}) : schema, tag) if row[:kind] == 'rest'
        if row[:kind] == 'keyword_rest'
          return noted(schema[:type] == 'object' ? schema.fetch(:additionalProperties, {}) : schema, tag)
        end

        options = tags['option'].select { it[:owner] == row[:name].to_s }
        properties = options.to_h { [it[:name], noted(YardTypes.schema_for(it[:types]), it)] }
        noted(properties.empty? ? schema : { type: 'object', properties: }, tag)
      end

      def result(tags)
        types = tags.filter_map { it[:types] }
        noted(YardTypes.schema_for(types.join(',')), tags.first) unless types.empty?
      end
    end
  end
end
