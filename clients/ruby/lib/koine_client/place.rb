# frozen_string_literal: true

module KoineClient
  # Marks what stands for something in the daemon, and so answers +__place__+.
  module Remote; end

  # A path under a root. The root is a handle, an earlier request of the same batch, a language's top level or,
  # with none of these, the registry.
  class Place
    include Remote

    attr_reader :handle, :earlier, :language, :path

    def self.of(where)
      case where
      when Remote then where.__place__
      when String, Symbol then new(path: where.to_s.split(".", -1))
      when Array then new(path: where.dup)
      else raise TypeError, "a place is a dotted string, an array of keys or a proxy, not #{where.class}"
      end
    end

    def initialize(handle: nil, earlier: nil, language: nil, path: [])
      @handle = handle
      @earlier = earlier
      @language = language
      @path = path
    end

    def __place__ = self
    def child(*keys) = Place.new(handle:, earlier:, language:, path: path + keys)
    def to_s = [handle ? "#{handle.language} #{handle.type}" : language || "shared", *path].join(".")

    def to_params
      { target: (Place.new(handle:, earlier:) if handle || earlier), language:, path: (path unless path.empty?) }.compact
    end
  end
end
