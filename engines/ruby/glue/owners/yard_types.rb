# frozen_string_literal: true

module Koine
  # Reads YARD's lists of types, such as `Array<String>, nil`, as JSON Schemas.
  class YardTypes
    TOKEN = /=>|"[^"]*"|'[^']*'|[-+#:.\w]+[?!]?|\S/
    NAMED = { 'String' => 'string', 'Symbol' => 'string', 'Integer' => 'integer', 'Float' => 'number',
              'Numeric' => 'number', 'Boolean' => 'boolean', 'bool' => 'boolean', 'nil' => 'null',
              'NilClass' => 'null', 'Array' => 'array', 'Set' => 'array', 'Enumerable' => 'array',
              'Hash' => 'object' }.freeze
    TRUTHS = { 'true' => true, 'TrueClass' => true, 'false' => false, 'FalseClass' => false }.freeze
    OPENERS = %w[< ( {].freeze
    DEEPEST = 32

    # An empty schema for what it cannot read.
    def self.schema_for(types) = catch(:unreadable) { new(types.to_s).whole } || {}

    def initialize(types) = @tokens = types.scan(TOKEN)
    def whole = union(list(0)).then { it if @tokens.empty? }

    private

    def take?(*tokens) = (@tokens.shift if tokens.include?(@tokens.first))

    def list(depth, closer = nil)
      throw :unreadable if depth > DEEPEST
      schemas = [single(depth)]
      schemas << single(depth) while take?(',', '|')
      throw :unreadable if closer && !take?(closer)
      schemas
    end

    def single(depth)
      word = OPENERS.include?(@tokens.first) ? nil : @tokens.shift || throw(:unreadable)
      name = word&.delete_prefix('::')&.delete_suffix('?')
      schema = case take?(*OPENERS)
               when '<' then collection(name || 'Array', list(depth + 1, '>'))
               when '(' then row(list(depth + 1, ')'))
               when '{' then list(depth + 1, '=>').then { map_of(list(depth + 1, '}')) }
               else plain(name)
               end
      word&.match?(/\A[[:upper:]].*\?\z/) ? union([schema, plain('nil')]) : schema
    end

    def plain(name)
      return { type: NAMED[name] } if NAMED.key?(name)
      return { type: 'boolean', enum: [TRUTHS[name]] } if TRUTHS.key?(name)

      case name
      when /\A:(\w+)\z/, /\A["'](.*)["']\z/ then { type: 'string', enum: [$1] }
      when /\A-?\d+\z/ then { type: 'integer', enum: [name.to_i] }
      else {}
      end
    end

    def collection(name, members)
      return map_of(members.drop(1)) if name == 'Hash'
      return {} unless NAMED[name] == 'array'

      items = union(members)
      { type: 'array', items: (items unless items.empty?), uniqueItems: (true if name == 'Set') }.compact
    end

    def row(items) = { type: 'array', prefixItems: items, minItems: items.size, maxItems: items.size }
    def map_of(values) = { type: 'object', additionalProperties: union(values).then { it unless it.empty? } }.compact

    def union(schemas)
      return {} if schemas.empty? || schemas.any?(&:empty?)

      choices, others = schemas.uniq.partition { it.key?(:enum) }
      merged = choices.group_by { it[:type] }.map do |type, group|
        type == 'boolean' && group.size == 2 ? { type: } : { type:, enum: group.flat_map { it[:enum] } }
      end
      (merged | others).then { it.size == 1 ? it.first : { anyOf: it } }
    end
  end
end
