# frozen_string_literal: true

require_relative "place"

module KoineClient
  # Stands for a remote object, which is released when the proxy is collected. <tt>proxy.name</tt> calls a function
  # and reads anything else; <tt>proxy[:name]</tt> only reads. It has few methods of its own, so that it hides few.
  class Proxy < BasicObject
    include Remote

    attr_reader :__place__

    def initialize(client, place, callee = place)
      @client = client
      @__place__ = place
      @callee = callee
    end

    def [](key)
      read(key)
    rescue NotFound
      # Where it is the object itself that is gone, this raises in turn.
      ::Kernel.raise if @client.has(@__place__.child(key))
    end

    def []=(key, value)
      @client.set(@__place__.child(key), value)
    end

    def call(...) = @client.call(@callee, ...)
    def to_proc = ::Kernel.proc { |*args, **kwargs, &block| call(*args, **kwargs, &block) }

    # Without a block, gives an Enumerator, which reads a page at a time.
    def each(&block)
      @client.iterate(self, &block)
    end

    def to_a = each.to_a
    def to_s = @client.options(result: :repr, wait: false).get(self)
    def inspect = "#<proxy of #{@__place__}>"
    def pretty_print(printer) = printer.text(inspect)

    # Ruby asks this before each implicit conversion, which must not cost a request.
    def respond_to?(name, _private = false) = Proxy.method_defined?(name)

    %i[class eql? hash instance_of? is_a? kind_of? nil?].each { define_method(_1, ::Kernel.instance_method(_1)) }

    private

    def method_missing(name, *args, **kwargs, &block)
      return @client.construct(self, *args, **kwargs, &block) if name == :new && @__place__.handle&.kind == "function"
      return self[name[0..-2]] = args.first if name.match?(/\w=\z/)
      return @client.call(@__place__.child(name), *args, **kwargs, &block) if block || !args.empty? || !kwargs.empty?

      value = read(name)
      # A capital marks a class, which is read so that it can be sent +new+.
      Proxy === value && value.__place__.handle.kind == "function" && !name.match?(/\A[A-Z]/) ? value.call : value
    end

    def read(key)
      place = @__place__.child(key)
      value = @client.get(place)
      # Python's and Ruby's methods come bound. Any other is called through its holder, to give it its +this+.
      return value unless Proxy === value && place.handle && !%w[python ruby].include?(value.__place__.handle.language)

      Proxy.new(@client, value.__place__, place)
    end
  end
end
