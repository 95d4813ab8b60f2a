# frozen_string_literal: true

require "set"
require "time"

require_relative "errors"
require_relative "place"

module KoineClient
  # Turns Ruby values into the protocol's tagged JSON.
  class Encoder
    LARGEST_SAFE = (2**53) - 1
    DEEPEST = 256

    # Those that were written, which must live until the daemon has read them.
    attr_reader :handles

    def initialize(&register_callback)
      @register_callback = register_callback
      @handles = []
    end

    def encode(value, depth = 0)
      case value
      when nil, true, false then value
      when Remote then reference(value.__place__)
      when Integer then value.abs <= LARGEST_SAFE ? value : tag("int", value.to_s)
      when Float then value.finite? ? value : tag("float", value.to_s)
      when Symbol then text(value.name)
      when String then value.encoding == Encoding::BINARY ? tag("bytes", [value].pack("m0")) : text(value)
      when Time then tag("time", value.getutc.iso8601(9))
      when Array, Set then value.map { encode(_1, deeper(depth)) }
      when Hash then map(value, deeper(depth))
      when Proc, Method then { "$k" => "callback", "id" => @register_callback.call(value) }
      else raise NotConvertible, "a #{value.class} cannot be sent: only data, procs and proxies can"
      end
    end

    private

    def tag(kind, value) = { "$k" => kind, "value" => value }

    def deeper(depth)
      raise NotConvertible, "the value contains itself, or is nested more than #{DEEPEST} deep" if depth >= DEEPEST

      depth + 1
    end

    def text(string)
      raise NotConvertible, "a string is not valid #{string.encoding}: use String#b for bytes" unless string.valid_encoding?

      string.encode(Encoding::UTF_8)
    rescue EncodingError => e
      raise NotConvertible, "a string cannot be made UTF-8: #{e.message}"
    end

    def map(hash, depth)
      pairs = hash.map { |key, item| [encode(key, depth), encode(item, depth)] }
      raise NotConvertible, "two keys of a Hash become the same key" if pairs.uniq(&:first).size < pairs.size

      pairs.all? { |key, _| key.is_a?(String) && key != "$k" } ? pairs.to_h : tag("map", pairs)
    end

    def reference(place)
      unless place.path.empty? && (place.handle || place.earlier)
        raise NotConvertible, "#{place} is a place, not a value: read it first"
      end
      return { "$k" => "result", "of" => place.earlier } if place.earlier

      @handles << place.handle
      { "$k" => "ref", "id" => place.handle.id }
    end
  end

  # Turns the protocol's tagged JSON into Ruby values. The block makes a proxy of a handle's tag.
  class Decoder
    FLOATS = { "NaN" => Float::NAN, "Infinity" => Float::INFINITY, "-Infinity" => -Float::INFINITY }.freeze

    def initialize(&make_proxy)
      @make_proxy = make_proxy
    end

    def decode(json)
      return json.map { decode(_1) } if json.is_a?(Array)
      return json unless json.is_a?(Hash)

      case json["$k"]
      when "ref" then @make_proxy.call(json)
      when "int" then Integer(json["value"], 10)
      when "float" then FLOATS.fetch(json["value"])
      when "bytes" then json["value"].unpack1("m0")
      when "time" then Time.iso8601(json["value"].delete_prefix("+"))
      when "map" then map(json["value"])
      else json.transform_values { decode(_1) }
      end
    end

    private

    def map(pairs)
      hash = decode(pairs).to_h
      raise NotConvertible, "two keys of a map are the same key in Ruby" if hash.size < pairs.size

      hash
    end
  end
end
